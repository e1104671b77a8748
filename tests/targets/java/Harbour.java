import java.io.PrintStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.Pipe;
import java.nio.channels.ServerSocketChannel;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;

/**
 * Harbour SCENE [ARGUMENT], for Java 8 and later. Once its threads are at rest, it prints "stack NAME METHOD:LINE..."
 * with the frames in this file of each, as the JVM gives them, and then "ready".
 */
public class Harbour {
    interface Job {
        void run() throws Exception;
    }

    static final List<Thread> RESTING = new CopyOnWriteArrayList<>();
    static volatile long sink;

    static Thread launch(String name, Job job) {
        Thread thread = new Thread(() -> {
            try {
                job.run();
            } catch (Exception problem) {
                throw new IllegalStateException(problem);
            }
        }, name);
        thread.start();
        return thread;
    }

    static boolean isAtRest(Thread thread) {
        StackTraceElement[] frames = thread.getStackTrace();
        boolean inCall = frames.length > 0 && frames[0].getMethodName().matches("read0|poll|accept0?|lockNatively");
        return inCall || frames.length > 0 && thread.getState() != Thread.State.RUNNABLE;
    }

    /** Returns once the thread has come to rest for the first time. */
    static Thread start(String name, Job job) throws Exception {
        Thread thread = launch(name, job);
        RESTING.add(thread);
        while (!isAtRest(thread))
            Thread.sleep(1);
        return thread;
    }

    static void descend(int depth) throws Exception {
        if (depth > 0)
            descend(depth - 1);
        Thread.sleep(Long.MAX_VALUE);
    }

    static synchronized void awaitTide() throws Exception {
        Harbour.class.wait();
    }

    static class Chart {
        static int depth = survey();

        static int survey() {
            while (true)
                LockSupport.park();
        }
    }

    static class Crane {
        void lift(Thread woken) {
            LockSupport.unpark(woken);
            LockSupport.park();
        }
    }

    static void hoist(Crane crane, Thread woken) {
        crane.lift(woken);
    }

    static void unload(Crane crane, Thread woken) {
        hoist(crane, woken);
    }

    /** With -Xbatch, the calls are compiled by the last round, which takes the same path and yet sleeps. */
    static void workShift(Crane crane, Thread other) {
        for (int round = 0; round < 30_000; round++)
            unload(crane, Thread.currentThread());
        sink++;
        while (true)
            unload(crane, other);
    }

    static void rest() throws Exception {
        start("p\u00f6ytt\u00e4-with-a-name-longer-than-the-kernel-keeps", () -> descend(3));
        start("\u6e2f\ud83d\udea2", () -> descend(400));
        start("waiter", Harbour::awaitTide);
        start("surveyor", () -> sink = Chart.depth);
        Pipe pipe = Pipe.open();
        start("reader", () -> sink = pipe.source().read(ByteBuffer.allocate(1)) + pipe.hashCode());
        Executors.newFixedThreadPool(4).invokeAll(java.util.Collections.nCopies(4, () -> 0));
        Thread unstarted = new Thread();
        start("docker", () -> workShift(new Crane(), unstarted));
        while (sink == 0)
            Thread.sleep(1);
    }

    /** A subclass undoes the compiler's assumption that there is only one `lift`, while a frame rests on it. */
    static void deoptimised() throws Exception {
        rest();
        Class.forName("Harbour$Derrick");
    }

    static class Derrick extends Crane {
        @Override
        void lift(Thread woken) {
        }
    }

    /** Runs `inner` while it holds something. */
    interface Guard {
        void hold(Job inner) throws Exception;
    }

    static Guard monitor() {
        Object lock = new Object();
        return inner -> {
            synchronized (lock) {
                inner.run();
            }
        };
    }

    static Guard guard(Job acquire) {
        return inner -> {
            acquire.run();
            inner.run();
        };
    }

    static void cross(String name, Guard first, Guard second) throws Exception {
        CountDownLatch gate = new CountDownLatch(1), through = new CountDownLatch(1);
        start(name + "-1", () -> first.hold(() -> {
            gate.await();
            through.countDown();
            second.hold(() -> {});
        }));
        start(name + "-2", () -> second.hold(() -> first.hold(() -> {})));
        gate.countDown();
        through.await();
    }

    /** The one that is notified needs the monitor back, and holds a lock that the notifier wants. */
    static void notifyAndBlock() throws Exception {
        Object bell = new Object();
        Lock lock = new ReentrantLock();
        start("notify-1", () -> {
            lock.lock();
            synchronized (bell) {
                bell.wait();
            }
        });
        start("notify-2", () -> {
            synchronized (bell) {
                bell.notify();
                lock.lock();
            }
        });
    }

    static void stuck() throws Exception {
        Guard berth = monitor();
        cross("monitor", berth, monitor());
        cross("mixed", guard(new ReentrantLock()::lock), monitor());
        cross("rwlock", guard(new ReentrantReadWriteLock().writeLock()::lock), guard(new ReentrantLock(true)::lock));
        Guard quay = monitor();
        start("join-1", () -> quay.hold(() -> start("join-2", () -> quay.hold(() -> {})).join()));
        ReentrantReadWriteLock ledger = new ReentrantReadWriteLock();
        start("upgrade-1", () -> guard(ledger.readLock()::lock).hold(ledger.writeLock()::lock));
        notifyAndBlock();
        Lock first = new ReentrantLock(), second = new ReentrantLock();
        cross("patient", guard(() -> first.tryLock(1, TimeUnit.DAYS)), guard(second::lock));
        Lock forgotten = new ReentrantLock();
        launch("leaver", forgotten::lock).join();
        start("orphan", forgotten::lock);
        System.gc();
    }

    static native void lockNatively();

    static void foreign(String library) throws Exception {
        System.load(library);
        cross("native", guard(Harbour::lockNatively), monitor());
    }

    /** Compiled for a collector that does not ask for them, loops over an int have no safepoint. */
    static long count(int rounds) {
        long sum = 1;
        for (int i = 0; i < rounds; i++)
            for (int j = 0; j < rounds; j++)
                sum = sum * 31 + (sum >> 7) + j;
        return sum;
    }

    static void safepoint() throws Exception {
        for (int i = 0; i < 20_000; i++)
            sink = count(10);
        for (int i = 0; i < 3; i++)
            launch("ticker-" + i, () -> {
                while (true)
                    Thread.sleep(5);
            });
        launch("collector", () -> {
            while (true) {
                Thread.sleep(20);
                System.gc();
            }
        });
        System.out.println("ready");
        Thread.currentThread().setName("counter");
        sink = count(Integer.MAX_VALUE);
    }

    static long third(long x) {
        return x * 31 + (x >> 7);
    }

    static long second(long x) {
        return third(x) + third(x + 1);
    }

    static long first(long x) {
        return second(x) + second(x + 1);
    }

    /** Calls so short that it is mostly caught with a frame half built. */
    static void busy() {
        launch("busy", () -> {
            for (long x = 0;; x++)
                sink = first(x);
        });
    }

    static void virtual() throws Exception {
        Runnable parked = LockSupport::park, running = () -> {
            for (long x = 0;; x++)
                sink = first(x);
        };
        for (Runnable job : new Runnable[] {parked, running})
            Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, job);
    }

    static void crowd(int count) throws Exception {
        for (int i = 0; i < count; i++) {
            int depth = i % 20;
            launch("sleeper-" + i, () -> descend(depth));
        }
    }

    static String stacks() {
        StringBuilder text = new StringBuilder();
        for (Thread thread : RESTING) {
            text.append(isAtRest(thread) ? "stack " : "moving ").append(thread.getName());
            for (StackTraceElement frame : thread.getStackTrace())
                if ("Harbour.java".equals(frame.getFileName()))
                    text.append(String.format(" %s.%s:%d", frame.getClassName(), frame.getMethodName(),
                                              Math.max(frame.getLineNumber(), 0)));
            text.append('\n');
        }
        return text.toString();
    }

    /** The channel lets one of them accept, and the others queue on a lock of its own. */
    static void acceptors() throws Exception {
        ServerSocketChannel quay = ServerSocketChannel.open();
        quay.bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
        for (int i = 0; i < 5; i++)
            start("acceptor-" + i, quay::accept);
    }

    public static void main(String[] arguments) throws Exception {
        switch (arguments[0]) {
        case "rest": rest(); break;
        case "deoptimised": deoptimised(); break;
        case "stuck": stuck(); break;
        case "foreign": foreign(arguments[1]); break;
        case "safepoint": safepoint(); break;
        case "busy": busy(); break;
        case "brief": busy(); Thread.sleep(1500); System.exit(0); break;
        case "acceptors": acceptors(); break;
        case "virtual": virtual(); break;
        case "crowd": crowd(Integer.parseInt(arguments[1])); break;
        default: throw new IllegalArgumentException(arguments[0]);
        }
        String before, now = null;
        do {
            before = now;
            Thread.sleep(50);
            now = stacks();
        } while (!now.equals(before) || now.contains("moving "));
        new PrintStream(System.out, true, "UTF-8").println(now + "ready");
        Thread.sleep(Long.MAX_VALUE);
    }
}
