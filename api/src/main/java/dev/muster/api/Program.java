package dev.muster.api;

import java.util.List;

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
  private final byte[] bytes;

  private Program(Kind kind, String name, List<String> arguments, byte[] bytes) {
    long length = 0;
    for (String argument : arguments) {
      length += Checks.text("an argument", argument, MAX_BYTES).length() + 1;
    }
    Checks.range("the length of the arguments", length, 0, MAX_BYTES);
    Checks.range("the size in bytes of a script or input", bytes.length, 0, MAX_BYTES);
    this.kind = kind;
    this.name = name;
    this.arguments = List.copyOf(arguments);
    this.bytes = bytes.length == 0 ? NO_BYTES : bytes.clone();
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
    return new Program(Kind.SCRIPT, "script", arguments, content);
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

  /** A copy of the script, or of the function's input. */
  public byte[] bytes() {
    return bytes.clone();
  }

  @Override
  public String toString() {
    return arguments.isEmpty() ? name : name + " " + String.join(" ", arguments);
  }
}
