# An Ansible playbook that runs vstack on every host of the inventory, and keeps the dumps in a new folder here.
# Each host needs vstack. A host that gives no dump leaves an empty file, which the report names.
#
#     ansible-playbook dump-hosts.yml --forks 32 --limit web -e "folder=$PWD/outage options='--name bankd --tree'"
#     vstack outage/*.json
#
# Give the folder's whole path: Ansible takes any other as relative to this file.
- name: Collect the dumps of a fleet
  hosts: all
  gather_facts: false
  become: false
  vars:
    saved: "{{ folder }}/{{ inventory_hostname }}.json"
  tasks:
    # It fails if the folder exists, since an old dump would pass for its host's present state.
    - name: Make the folder
      ansible.builtin.command:
        argv: [mkdir, -m, "700", --, "{{ folder }}"]
      delegate_to: localhost
      run_once: true

    - name: Make an empty file for each host
      ansible.builtin.file:
        path: "{{ saved }}"
        state: touch
        mode: "0600"
      delegate_to: localhost

    - name: Dump
      ansible.builtin.command: vstack --json {{ options }}
      become: true
      timeout: 60
      register: dump
      changed_when: false
      failed_when: dump.rc not in [0, 3, 4] # 3: a part is missing; 4: a hang is proven

    - name: Save the dump
      ansible.builtin.copy:
        content: "{{ dump.stdout | string }}"
        dest: "{{ saved }}"
        mode: "0600"
      delegate_to: localhost
