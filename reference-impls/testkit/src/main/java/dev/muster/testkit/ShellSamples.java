package dev.muster.testkit;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.muster.api.Program;
import java.util.List;
import java.util.UUID;

/** The sample programs for a tracker that runs commands or scripts, in POSIX shell. */
final class ShellSamples {
  private static final String MISSING = "/muster-contract/missing";
  private static final String STUBBORN = "trap \"\" TERM; echo ready; ";

  /** On the command line of the stubborn child, so that it can be found without the tracker. */
  private final String mark = "muster-contract-" + UUID.randomUUID();

  Program command(SampleProgram sample) {
    return sample == SampleProgram.MISSING
        ? Program.command(MISSING, List.of())
        : Program.command("sh", List.of("-c", text(sample)));
  }

  Program script(SampleProgram sample) {
    String interpreter = sample == SampleProgram.MISSING ? MISSING : "/bin/sh";
    return Program.script(
        ("#!" + interpreter + "\n" + text(sample) + "\n").getBytes(UTF_8), List.of());
  }

  /** The stubborn children that this machine can see. */
  List<ProcessHandle> children() {
    return ProcessHandle.allProcesses()
        .filter(process -> process.info().commandLine().orElse("").endsWith(mark))
        .toList();
  }

  void killChildren() {
    for (ProcessHandle child : children()) {
      child.descendants().forEach(ProcessHandle::destroyForcibly);
      child.destroyForcibly();
    }
  }

  private String text(SampleProgram sample) {
    return switch (sample) {
      case SUCCEED, MISSING -> "exit 0";
      case FAIL -> "exit 1";
      case HANG -> "exec sleep 600";
      case GREET -> "echo hello";
      case COMPLAIN -> "echo sorry >&2; exit 3";
      case PRINT_VARIABLE -> "printf %s \"$SAMPLE\"";
      case PRINT_LIMITS -> "umask; ulimit -S -n";
      case PRINT_USER -> "exec id -un";
      case FLOOD -> "exec dd if=/dev/zero bs=1024 count=1024 2>/dev/null";
      case COPY_INPUT -> "exec cat";
      case IGNORE_TERM -> STUBBORN + "exec sleep 600";
      case STUBBORN_CHILD -> "sh -c '" + STUBBORN + "sleep 600; exit' " + mark + " & wait";
    };
  }
}
