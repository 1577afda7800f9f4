package dev.muster.site.daemon;

import dev.muster.api.OsText;
import dev.muster.local.Spool;
import dev.muster.site.directory.Addresses;
import dev.muster.site.directory.ClusterDirectory;
import dev.muster.site.directory.OwnFiles;
import dev.muster.site.directory.Patience;
import dev.muster.site.plugin.PluginPath;
import dev.muster.slurm.text.Invocation;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** One daemon of a cluster that {@code up} made, as other processes see and handle it. */
public record LocalDaemon(ClusterDirectory directory, String name) {
  /** A daemon's process catches signals and exits, so it is the command and not this library. */
  static final String MAIN_CLASS = "dev.muster.cli.Main";

  private static final Duration DEATH = Duration.ofSeconds(10);

  /** With no more, the optimizing compiler takes time from the jobs for minutes before it pays. */
  private static final int FEW_CPUS = 4;

  /**
   * Only the quick compiler, and soon. By default the JVM raises its thresholds while the compiler
   * has a queue, and drops a queued method that has not run for 50 ms. Code that runs once for each
   * job is then interpreted for thousands of jobs.
   */
  private static final List<String> QUICK_COMPILER =
      List.of(
          "-XX:TieredStopAtLevel=1",
          "-XX:CompileThresholdScaling=0.15",
          "-XX:Tier3LoadFeedback=1000000",
          "-XX:TieredCompileTaskTimeout=60000");

  private static final int LOG_TAIL = 8192;
  private static final String ERROR = "muster: error: ";

  public boolean isController() {
    return name.equals(ClusterDirectory.CONTROLLER);
  }

  /** Empty if it is dead. */
  public Optional<DaemonLock.Holder> holder() throws IOException {
    if (DaemonLock.exists(lockedDirectory())) {
      return DaemonLock.holder(lockedDirectory());
    }
    return withoutLock().map(process -> new DaemonLock.Holder(process.pid(), Optional.empty()));
  }

  /** Throws if it has been running for longer than a start takes, and its lock has been removed. */
  public void checkHasItsFiles(Duration start) throws IOException {
    Optional<Instant> since =
        DaemonLock.exists(lockedDirectory())
            ? Optional.empty()
            : withoutLock().flatMap(process -> process.info().startInstant());
    if (since.isPresent() && since.get().plus(start).isBefore(Instant.now())) {
      throw new IOException(
          name
              + " runs, but its files in "
              + lockedDirectory()
              + " have been removed; run 'muster down' first");
    }
  }

  private Path lockedDirectory() {
    return isController() ? directory.state() : directory.spool(name);
  }

  /** The pid in the file may be another's by now, so the command line has to agree. */
  private Optional<ProcessHandle> withoutLock() throws IOException {
    try {
      long pid = Long.parseLong(Files.readString(directory.pidFile(name)).strip());
      return ClusterProcesses.isDaemon(pid, arguments()) ? ProcessHandle.of(pid) : Optional.empty();
    } catch (NoSuchFileException | NumberFormatException e) {
      return Optional.empty();
    }
  }

  private List<String> arguments() throws IOException {
    String root = directory.root().toRealPath().toString();
    return isController()
        ? List.of("controller", "--dir", root)
        : List.of("agent", "--dir", root, "--name=" + name);
  }

  public Path log() {
    return directory.logs().resolve(name + ".log");
  }

  /** Starts it in a session of its own, which no terminal's signals reach. */
  public Process start() throws IOException {
    if (ClassLoader.getSystemResource(MAIN_CLASS.replace('.', '/') + ".class") == null) {
      throw new IllegalStateException(
          "to start "
              + name
              + " as a process of its own, put muster-cli on the class path; or start it in this JVM");
    }
    OwnFiles.privateDirectory(directory.logs());
    List<String> command = new ArrayList<>(List.of("setsid"));
    command.addAll(java());
    command.addAll(arguments());
    ProcessBuilder builder =
        new ProcessBuilder(command)
            .directory(directory.root().toFile())
            .redirectInput(new File("/dev/null"))
            .redirectOutput(ProcessBuilder.Redirect.appendTo(log().toFile()))
            .redirectErrorStream(true);
    builder.environment().remove("JOURNAL_STREAM");
    PluginPath.directory()
        .ifPresent(jars -> builder.environment().put(PluginPath.VARIABLE, jars.toString()));
    Process process = builder.start();
    writePid(process.pid());
    return process;
  }

  void startIfDead() throws IOException {
    if (holder().isEmpty()) {
      start();
    }
  }

  public void writePid(long pid) throws IOException {
    OwnFiles.replace(directory.pidFile(name), pid + "\n");
  }

  /** The last thing that it logged, which after a failed start is the cause. */
  public String lastWords() throws IOException {
    try (InputStream in = Files.newInputStream(log())) {
      in.skipNBytes(Math.max(0, Files.size(log()) - LOG_TAIL));
      String line =
          OsText.decode(in.readNBytes(LOG_TAIL))
              .strip()
              .lines()
              .reduce("its log is empty", (earlier, later) -> later);
      return line.startsWith(ERROR) ? line.substring(ERROR.length()) : line;
    }
  }

  /** Throws if it runs in this JVM, which a signal for it would end. */
  public void checkIsElsewhere() throws IOException {
    if (DaemonLock.isHeldHere(lockedDirectory())) {
      throw new IllegalStateException(name + " runs in this JVM; close its Daemon first");
    }
  }

  /** Asks it to stop. An agent first ends its jobs, and runs their epilogs. */
  public void requestShutdown() throws IOException {
    checkIsElsewhere();
    Optional<DaemonLock.Holder> holder = holder();
    if (holder.isPresent() && !isController()) {
      OwnFiles.passage(home().root());
      Files.writeString(home().shutdownRequest(), "");
    }
    holder.flatMap(live -> ProcessHandle.of(live.pid())).ifPresent(ProcessHandle::destroy);
  }

  /** Kills it if it still lives, and all that its node has running. */
  public void kill() throws IOException, InterruptedException {
    checkIsElsewhere();
    Patience patience = new Patience(DEATH);
    for (Optional<DaemonLock.Holder> live = holder(); live.isPresent(); live = holder()) {
      ProcessHandle.of(live.get().pid()).ifPresent(ProcessHandle::destroyForcibly);
      if (!patience.pause()) {
        throw new IOException(
            name + ", pid " + live.get().pid() + ", has survived SIGKILL for " + patience);
      }
    }
    if (!isController()) {
      home().killAll();
    }
    Files.deleteIfExists(directory.pidFile(name));
  }

  /** Clears away what a dead agent has left, if its spool is gone and its key is not. */
  public void clearLostSpool() throws IOException {
    if (!home().hasSpool() && Files.exists(directory.nodeKey(name))) {
      Addresses addresses = Addresses.local(directory);
      Spool.killLost(AgentDaemon.identity(directory, addresses, name));
    }
  }

  /** Ends an agent as a loss of power would. */
  void cutOff() throws IOException, InterruptedException {
    kill();
    OwnFiles.passage(home().root());
    home().pretendToReboot();
  }

  private NodeDirectory home() {
    return new NodeDirectory(directory.spool(name));
  }

  /** This JVM's code, in a heap that starts small. Only a controller runs hot. */
  private List<String> java() {
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    Collections.addAll(
        command,
        "-XX:+UseSerialGC",
        "-XX:-UsePerfData",
        "-XX:+ExitOnOutOfMemoryError",
        "-Xlog:disable",
        "--enable-native-access=ALL-UNNAMED");
    // In a smaller young generation, a busy agent spends over a tenth of its time collecting.
    command.addAll(isController() ? List.of("-Xms32m") : List.of("-Xms14m", "-XX:NewSize=8m"));
    if (!isController() || Runtime.getRuntime().availableProcessors() <= FEW_CPUS) {
      command.addAll(QUICK_COMPILER);
    }
    // With huge pages, a daemon that has been idle starts a job sooner. Only Linux has the option.
    if (Files.exists(Path.of("/sys/kernel/mm/transparent_hugepage"))) {
      command.add("-XX:+UseTransparentHugePages");
    }
    Invocation.jvmOption(MAIN_CLASS, "-XX:SharedArchiveFile=").ifPresent(command::add);
    String classPath =
        Stream.of(System.getProperty("java.class.path").split(":", -1))
            .map(entry -> Path.of(entry).toAbsolutePath().toString())
            .collect(Collectors.joining(":"));
    Collections.addAll(command, "-cp", classPath, MAIN_CLASS);
    return command;
  }
}
