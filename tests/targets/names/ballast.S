/*
 * MEBIBYTES units of debug info that describe no code. Each is filled with the start of the file FILLING, which
 * should compress as real debug info does. Linked first, they lie before a program's own.
 */
    .section .debug_abbrev, "", %progbits
.Labbreviations:
    .byte 1, 0x11, 0 /* a compile unit without children, */
    .byte 0, 0       /* and without attributes */
    .byte 0

    .section .debug_info, "", %progbits
    .rept MEBIBYTES
    .long 2f - 1f
1:  .short 4 /* the version */
    .long .Labbreviations
    .byte 8 /* the size of an address */
    .byte 1
    .incbin FILLING, 0, 1 << 20
2:
    .endr

    .section .note.GNU-stack, "", %progbits
