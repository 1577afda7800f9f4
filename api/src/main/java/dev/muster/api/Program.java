package dev.muster.api;

import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What a task runs. Arguments may total 4 MiB, and a script or a function's input 4 MiB. */
public final class Program {
  /** The most bytes in a script or in a function's input. */
  public static final int MAX_BYTES;

  static {
    // Not a constant expression, which callers would compile in: the limit may be raised.
    MAX_BYTES = 4 << 20;
  }

  private static final byte[] NO_BYTES = {};
  static final Program NONE = new Program(Kind.NONE, "", List.of(), NO_BYTES);

  /** The kinds of program. More may be added. */
  public enum Kind {
    /** Nothing runs: an allocation, or the extern step. */
    NONE,
    /** An executable on the node, looked up on the task's {@code PATH} if it has no slash. */
    COMMAND,
    /** A script that travels with the job and starts with a {@code #!} line. */
    SCRIPT,
    /** A Java function that was registered by name on the node. */
    FUNCTION
  }

  private final Kind kind;
  private final String name;
  private final List<String> arguments;

  /** Null if a listing has left them out. */
  private final byte @Nullable [] bytes;

  /** A script that has arguments, without them; or else null. */
  private final @Nullable Program bare;

  private Program(Kind kind, String name, List<String> arguments, byte[] bytes) {
    this(kind, name, arguments, copy(bytes), null);
  }

  private Program(
      Kind kind,
      String name,
      List<String> arguments,
      byte @Nullable [] bytes,
      @Nullable Program bare) {
    long length = 0;
    for (String argument : arguments) {
      length += Checks.text("an argument", argument, MAX_BYTES).length() + 1;
    }
    Checks.range("the length of the arguments", length, 0, MAX_BYTES);
    this.kind = kind;
    this.name = name;
    this.arguments = List.copyOf(arguments);
    this.bytes = bytes;
    this.bare = bare;
  }

  private static byte[] copy(byte[] bytes) {
    Checks.range("the size in bytes of a script or input", bytes.length, 0, MAX_BYTES);
    return bytes.length == 0 ? NO_BYTES : bytes.clone();
  }

  /** Nothing. */
  public static Program none() {
    return NONE;
  }

  /** An executable and its arguments. No shell is involved. */
  public static Program command(String executable, List<String> arguments) {
    return new Program(
        Kind.COMMAND, Checks.name("the command", executable, 4096), arguments, NO_BYTES);
  }

  /** A script's content and its arguments. */
  public static Program script(byte[] content, List<String> arguments) {
    if (content.length < 2 || content[0] != '#' || content[1] != '!') {
      throw new IllegalArgumentException("a script must start with #! and its interpreter");
    }
    return new Program(Kind.SCRIPT, "script", List.of(), content).withArguments(arguments);
  }

  /** A registered function and the bytes that it is given. */
  public static Program function(String name, byte[] input) {
    return new Program(
        Kind.FUNCTION, Checks.name("the function's name", name, Checks.MAX_NAME), List.of(), input);
  }

  /** Which kind this is. */
  public Kind kind() {
    return kind;
  }

  /** The executable, the function's name, {@code script}, or empty. */
  public String name() {
    return name;
  }

  /** The arguments, without the program itself. */
  public List<String> arguments() {
    return arguments;
  }

  /**
   * The same command or script with these arguments in place of its own. The script is not copied,
   * and all who ask for it with no arguments get one object.
   */
  public Program withArguments(List<String> others) {
    Program plain = bare == null ? this : bare;
    if (others.isEmpty() && plain.arguments.isEmpty()) {
      return plain;
    } else if (kind != Kind.COMMAND && kind != Kind.SCRIPT) {
      throw new IllegalArgumentException("only a command or a script takes arguments");
    }
    return new Program(kind, name, others, bytes, kind == Kind.SCRIPT ? plain : null);
  }

  /**
   * A copy of the script, or of the function's input.
   *
   * @throws IllegalStateException if a listing has {@linkplain WorkSpec#isAbridged() left it out}
   */
  public byte[] bytes() {
    if (bytes == null) {
      throw leftOut("its script or input");
    }
    return bytes.clone();
  }

  /** The length of {@link #bytes()}, or 0 if a listing has left them out. */
  public int size() {
    return bytes == null ? 0 : bytes.length;
  }

  boolean isEqualTo(Program other) {
    return this == other
        || (kind == other.kind
            && name.equals(other.name)
            && arguments.equals(other.arguments)
            && Arrays.equals(bytes, other.bytes));
  }

  Program abridged() {
    return kind == Kind.SCRIPT || kind == Kind.FUNCTION
        ? new Program(kind, name, List.of(), null, null).withArguments(arguments)
        : this;
  }

  boolean isAbridged() {
    return bytes == null;
  }

  static IllegalStateException leftOut(String what) {
    return new IllegalStateException(
        "a spec from a listing lacks " + what + ": use Scheduler.job or JobQuery.withWholeSpecs");
  }

  @Override
  public String toString() {
    return arguments.isEmpty() ? name : name + " " + String.join(" ", arguments);
  }
}
