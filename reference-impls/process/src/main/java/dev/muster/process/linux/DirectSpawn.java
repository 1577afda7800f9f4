package dev.muster.process.linux;

import static java.util.Objects.requireNonNull;

import com.sun.jna.Memory;
import com.sun.jna.Native;
import com.sun.jna.Pointer;
import dev.muster.api.ResourceLimit;
import dev.muster.process.procfs.OwnSettings;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Path;
import java.util.BitSet;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * As {@link Spawn}, for a child that also gives itself its cgroups, limits, umask and CPUs, which
 * posix_spawn cannot have it do. Each method adds system calls to the list that a {@link
 * CloneRoutine} has the child make. One thread prepares and runs it, and no other one in between.
 */
public final class DirectSpawn implements FileActions {
  /** If this system property is {@code false}, every task is started with posix_spawn. */
  public static final String PROPERTY = "muster.clone3";

  /** A child that is past exec. Its pidfd is the caller's to close. */
  public record Started(int pid, int pidfd) {}

  /** The child could not enter one of its cgroups, which the message names. */
  public static final class CgroupException extends RuntimeException {
    private static final long serialVersionUID = 1;

    CgroupException(Path cgroup, OsException cause) {
      super("cannot move a task into " + cgroup + ": " + cause.text(), cause);
    }
  }

  /** The child could not have its CPUs. The message is the C library's text for the error. */
  public static final class AffinityException extends RuntimeException {
    private static final long serialVersionUID = 1;

    AffinityException(OsException cause) {
      super(cause.text(), cause);
    }
  }

  /** The child could not be born into its cgroup, or was killed as it was. Nothing has run. */
  public static final class BirthException extends RuntimeException {
    private static final long serialVersionUID = 1;
  }

  // The numbers of system calls on x86-64.
  private static final int WRITE = 1;
  private static final int OPEN = 2;
  private static final int CLOSE = 3;
  private static final int RT_SIGACTION = 13;
  private static final int RT_SIGPROCMASK = 14;
  private static final int DUP2 = 33;
  private static final int EXECVE = 59;
  private static final int FCHDIR = 81;
  private static final int UMASK = 95;
  private static final int SETSID = 112;
  private static final int SCHED_SETAFFINITY = 203;
  private static final int PRLIMIT = 302;
  private static final int CLOSE_RANGE = 436;

  private static final long CLONE_VM = 0x100;
  private static final long CLONE_FILES = 0x400;
  private static final long CLONE_PIDFD = 0x1000;
  private static final long CLONE_VFORK = 0x4000;
  private static final long CLONE_CLEAR_SIGHAND = 1L << 32;
  private static final long CLONE_INTO_CGROUP = 1L << 33;
  private static final int CLOSE_RANGE_UNSHARE = 2;
  private static final long ALL_HIGHER_FDS = 0xffffffffL;
  private static final int SIGCHLD = 17;
  private static final int SIG_SETMASK = 2;
  private static final int LAST_SIGNAL = 64;
  private static final int SIGSET_BYTES = 8;
  private static final int ENAMETOOLONG = 36;
  private static final long MUST_SUCCEED = Long.MIN_VALUE;
  private static final long MAY_FAIL = 0;

  /** No process has this signal mask, since SIGKILL cannot be blocked. */
  private static final long NO_MASK = -1;

  /** The lowest free descriptor of a child that has closed all but its streams. */
  private static final int FIRST_FREE_FD = 3;

  // Positions in a thread's memory. It begins with zeros, which are a default action or no signals.
  private static final int CLONE_ARGS = 32;
  private static final int CLONE_ARGS_BYTES = 88;
  private static final int PIDFD = 120;
  private static final int REPORT = 128;
  private static final int OLD_MASK = 144;
  private static final int CALLS = 152;
  private static final int CALL_BYTES = CloneRoutine.CALL_LONGS * Long.BYTES;
  private static final int DATA = 8 << 10;
  private static final int MEMORY_BYTES = 64 << 10;

  private static final ThreadLocal<Scratch> SCRATCH = ThreadLocal.withInitial(Scratch::new);

  /** A thread's memory for its spawns, in which the calls that every child begins with stay. */
  private static final class Scratch {
    final ByteBuffer memory =
        ByteBuffer.allocateDirect(MEMORY_BYTES).order(ByteOrder.nativeOrder());
    final long address = Pointer.nativeValue(Native.getDirectBufferPointer(memory));
    int calls;

    /** The clone drops the JVM's handlers, but leaves a signal ignored. Two cannot be changed. */
    Scratch() {
      for (int signal = 1; signal <= LAST_SIGNAL; signal++) {
        add(RT_SIGACTION, signal, address, 0, SIGSET_BYTES, MAY_FAIL);
      }
      // The old mask is stored only to show that the child has come this far.
      add(RT_SIGPROCMASK, SIG_SETMASK, address, address + OLD_MASK, SIGSET_BYTES, MUST_SUCCEED);
      add(SETSID, 0, 0, 0, 0, MUST_SUCCEED);
    }

    void add(long... call) {
      int at = CALLS + calls++ * CALL_BYTES;
      if (at + CALL_BYTES > DATA) {
        throw new IllegalStateException("a child has too many calls to make");
      }
      for (int i = 0; i < CloneRoutine.CALL_LONGS; i++) {
        memory.putLong(at + i * Long.BYTES, call[i]);
      }
    }
  }

  private static final class Probe {
    static final @Nullable CloneRoutine ROUTINE = load();

    /** Linux 5.9 has all that is needed, and a sandbox may forbid some of it. */
    private static @Nullable CloneRoutine load() {
      Libc.load();
      if (!Libc.isX86() || !Pidfds.exist() || "false".equals(System.getProperty(PROPERTY))) {
        return null;
      }
      CloneRoutine routine = null;
      try {
        routine = new CloneRoutine();
        DirectSpawn trial = new DirectSpawn(routine, 0);
        discard(trial.run("", new StringVector(), new StringVector())); // A sandbox killed it.
        return null;
      } catch (OsException e) {
        return e.errno() == OsException.ENOENT ? routine : null; // Only exec says that.
      }
    }
  }

  private final CloneRoutine routine;
  private final Scratch scratch = SCRATCH.get();
  private final ByteBuffer memory = scratch.memory.position(DATA);

  /** What to throw for the calls whose failure is not the program's, by their position. */
  private final Map<Integer, Function<OsException, RuntimeException>> failures = new HashMap<>();

  private @Nullable Path cgroup;

  /** Only if it {@link #works}. The child is given no descriptor above this one. */
  public DirectSpawn(int highestFd) {
    this(requireNonNull(Probe.ROUTINE), highestFd);
  }

  private DirectSpawn(CloneRoutine routine, int highestFd) {
    this.routine = routine;
    scratch.calls = LAST_SIGNAL + 2;
    // Until this call the child shares the JVM's descriptors, and then it copies only the low ones.
    call(CLOSE_RANGE, Math.max(FIRST_FREE_FD, highestFd + 1), ALL_HIGHER_FDS, CLOSE_RANGE_UNSHARE);
  }

  /** Whether this system has what it takes. The first call tries it out. */
  public static boolean works() {
    return Probe.ROUTINE != null;
  }

  private void call(int number, long first, long second, long third) {
    scratch.add(number, first, second, third, 0, MUST_SUCCEED);
  }

  /** Gives the address of a copy. */
  private long data(byte[] bytes) {
    int at = memory.position();
    int size = (bytes.length + Long.BYTES - 1) / Long.BYTES * Long.BYTES;
    if (size > memory.remaining()) {
      throw new OsException(ENAMETOOLONG);
    }
    memory.put(bytes).position(at + size);
    return scratch.address + at;
  }

  private long data(long... values) {
    ByteBuffer bytes = ByteBuffer.allocate(values.length * Long.BYTES).order(memory.order());
    bytes.asLongBuffer().put(values);
    return data(bytes.array());
  }

  @Override
  public void changeDirectory(int fd) {
    call(FCHDIR, fd, 0, 0);
  }

  @Override
  public void duplicate(int fd, int childFd) {
    call(DUP2, fd, childFd, 0);
  }

  /** The descriptors below this one must be open. */
  @Override
  public void open(int childFd, Path path, int flags) {
    scratch.add(CLOSE, childFd, 0, 0, 0, MAY_FAIL);
    call(OPEN, data(Libc.cString(path.toString())), flags, 0);
  }

  @Override
  public void closeOne(int childFd) {
    call(CLOSE, childFd, 0, 0);
  }

  @Override
  public void closeFrom(int childFd) {
    call(CLOSE_RANGE, childFd, Integer.MAX_VALUE, 0);
  }

  /** Has the child be born in a cgroup of version 2. */
  public void into(Path unified) {
    cgroup = unified;
  }

  /** Has it move to a cgroup of version 1. It must have closed all but its streams. */
  public void join(Path other) {
    // To move one's only thread takes no lock of the whole machine, unlike moving a process.
    move(other, "tasks");
  }

  /** As {@link #join}, for version 2. It is slower than {@link #into}. */
  public void joinUnified(Path unified) {
    move(unified, "cgroup.procs");
  }

  private void move(Path other, String file) {
    int first = scratch.calls;
    write(other + "/" + file, "0", MUST_SUCCEED);
    for (int call = first; call < scratch.calls; call++) {
      failures.put(call, cause -> new CgroupException(other, cause));
    }
  }

  /** Sets its {@code oom_score_adj} if it may. It must have closed all but its streams. */
  public void setOomScore(int score) {
    write("/proc/self/oom_score_adj", Integer.toString(score), MAY_FAIL);
  }

  private void write(String file, String digits, long need) {
    scratch.add(OPEN, data(Libc.cString(file)), Fds.O_WRONLY | Fds.O_CLOEXEC, 0, 0, need);
    scratch.add(WRITE, FIRST_FREE_FD, data(Libc.cString(digits)), digits.length(), 0, need);
    scratch.add(CLOSE, FIRST_FREE_FD, 0, 0, 0, MAY_FAIL);
  }

  public void setUmask(int mask) {
    call(UMASK, mask, 0, 0);
  }

  /** It leaves the hard limit as it is. */
  public void setSoftLimit(ResourceLimit limit, long value) {
    call(PRLIMIT, 0, OwnSettings.number(limit), data(Processes.withSoftLimit(0, limit, value)));
  }

  public void setAffinity(BitSet cpus) {
    long[] mask = cpus.toLongArray();
    failures.put(scratch.calls, AffinityException::new);
    call(SCHED_SETAFFINITY, 0, (long) mask.length * Long.BYTES, data(mask));
  }

  /**
   * Gives the child once it is past exec. One that fails before is already reaped, and this throws
   * {@link CgroupException}, {@link BirthException}, {@link AffinityException} or else {@link
   * OsException}.
   */
  public Started run(String executable, StringVector arguments, StringVector environment) {
    long path = data(Libc.cString(executable));
    int size = arguments.size() + environment.size();
    try (Memory more = size > memory.remaining() ? allocate(size) : null) {
      ByteBuffer out = more == null ? memory : more.getByteBuffer(0, size);
      long base = more == null ? scratch.address : Pointer.nativeValue(more);
      call(EXECVE, path, arguments.writeTo(out, base), environment.writeTo(out, base));
      return started(cgroup == null ? Libc.checkNegated(cloneInto(-1)) : cloneInto(cgroup));
    }
  }

  private static Memory allocate(int size) {
    try {
      return new Memory(size);
    } catch (OutOfMemoryError e) {
      throw new OsException(OsException.ENOMEM);
    }
  }

  private int cloneInto(Path unified) {
    try {
      int directory = Fds.open(unified, Fds.O_PATH);
      long result = cloneInto(directory);
      Fds.close(directory);
      return Libc.checkNegated(result);
    } catch (OsException e) {
      throw e.isExhaustion() ? e : new BirthException();
    }
  }

  private long cloneInto(int directory) {
    long flags = CLONE_VM | CLONE_FILES | CLONE_VFORK | CLONE_PIDFD | CLONE_CLEAR_SIGHAND;
    memory.putLong(CLONE_ARGS, directory < 0 ? flags : flags | CLONE_INTO_CGROUP);
    memory.putLong(CLONE_ARGS + Long.BYTES, scratch.address + PIDFD);
    memory.putLong(CLONE_ARGS + 4 * Long.BYTES, SIGCHLD);
    memory.putLong(CLONE_ARGS + 10 * Long.BYTES, Math.max(0, directory));
    memory.putLong(REPORT, 0);
    memory.putLong(OLD_MASK, NO_MASK);
    long base = scratch.address;
    return routine.run(base + CLONE_ARGS, CLONE_ARGS_BYTES, base + CALLS, base + REPORT);
  }

  private Started started(int pid) {
    Started child = new Started(pid, memory.getInt(PIDFD));
    int error = (int) -memory.getLong(REPORT);
    if (error == 0 && (cgroup == null || memory.getLong(OLD_MASK) != NO_MASK)) {
      return child;
    }
    discard(child);
    if (error == 0) {
      throw new BirthException();
    }
    long end = memory.getLong(REPORT + Long.BYTES) - scratch.address;
    int call = (int) (end - CALLS) / CALL_BYTES - 1;
    throw failures.getOrDefault(call, cause -> cause).apply(new OsException(error));
  }

  /** Reaps a child that has not come as far as exec. */
  private static void discard(Started child) {
    Fds.close(child.pidfd());
    while (Libc.waitpid(child.pid(), 0, 0) < 0 && Libc.errno() == OsException.EINTR) {
      // It has only its exit left to make.
    }
  }
}
