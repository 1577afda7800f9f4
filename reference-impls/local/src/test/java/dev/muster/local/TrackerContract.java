package dev.muster.local;

import static dev.muster.api.Channel.STDOUT;
import static dev.muster.local.Machine.await;
import static dev.muster.local.Machine.eventually;
import static dev.muster.local.Tasks.command;
import static dev.muster.local.Tasks.shell;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.muster.api.Channel;
import dev.muster.api.ExitStatus;
import dev.muster.api.OsText;
import dev.muster.api.Program;
import dev.muster.api.Redirect;
import dev.muster.api.ResourceLimit;
import dev.muster.api.Signal;
import dev.muster.api.StepSpec;
import dev.muster.api.spi.ProcessInfo;
import dev.muster.spi.proctrack.StartException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What every process tracker does. Each test also shows that closing leaves nothing behind. */
abstract class TrackerContract {
  @TempDir Path dir;
  LocalTracker tracker;
  private Set<String> footprint;

  abstract LocalTracker newTracker();

  @BeforeEach
  void open() {
    footprint = Machine.footprint();
    tracker = Machine.require(this::newTracker);
  }

  @AfterEach
  void close() throws Exception {
    if (tracker != null) {
      tracker.close();
      assertNothingIsLeft(footprint);
    }
  }

  void assertNothingIsLeft(Set<String> before) throws Exception {
    assertThat(Machine.threads()).isEmpty();
    assertThat(Machine.footprint()).isSubsetOf(before);
  }

  Tasks start(StepSpec.Builder spec) {
    return new Tasks(spec).startOn(tracker);
  }

  Tasks run(StepSpec.Builder spec) {
    return start(spec).finish();
  }

  void assertRefused(StepSpec.Builder spec, int code, String... words) {
    StartException refusal = new Tasks(spec).refusalBy(tracker);
    assertThat(refusal).hasMessageContainingAll(words);
    assertThat(refusal.isNodeFault()).isFalse();
    assertThat(refusal.exitStatus()).isEqualTo(ExitStatus.exited(code));
  }

  static StepSpec.Builder script(String content, String... arguments) {
    return StepSpec.of(Program.script(OsText.encode(content), List.of(arguments)))
        .output(Redirect.stream());
  }

  private static List<String> limitsOf(String row, String table) {
    String line = table.lines().filter(each -> each.startsWith(row)).findFirst().orElseThrow();
    return List.of(line.substring(row.length()).strip().split(" +")).subList(0, 2);
  }

  @ParameterizedTest
  @CsvSource({
    "AS, Max address space, 8589934592",
    "CORE, Max core file size, 2048",
    "CPU, Max cpu time, 777",
    "DATA, Max data size, 4294967296",
    "FSIZE, Max file size, 1048576",
    "MEMLOCK, Max locked memory, 32768",
    "NOFILE, Max open files, 8",
    "NPROC, Max processes, 999",
    "RSS, Max resident set, 1048576",
    "STACK, Max stack size, 1048576"
  })
  void setsASoftLimitAndNoHardOne(ResourceLimit limit, String row, long value) throws IOException {
    String hard = limitsOf(row, Files.readString(Path.of("/proc/self/limits"))).get(1);
    assumeTrue(hard.equals("unlimited") || Long.parseLong(hard) >= value, "the hard limit is low");
    Tasks tasks = run(command("cat", "/proc/self/limits").resourceLimit(limit, value));
    assertThat(limitsOf(row, tasks.stdout())).containsExactly("" + value, hard);
  }

  @Test
  void aLimitAboveTheHardOneIsLoweredWithAWarning() throws IOException {
    String row = "Max open files"; // The kernel always limits this one.
    String hard = limitsOf(row, Files.readString(Path.of("/proc/self/limits"))).get(1);
    StepSpec.Builder spec = command("cat", "/proc/self/limits");
    Tasks tasks = run(spec.resourceLimit(ResourceLimit.NOFILE, ResourceLimit.UNLIMITED));
    assertThat(limitsOf(row, tasks.stdout())).containsExactly(hard, hard);
    assertThat(tasks.text(0, Channel.STDERR))
        .contains("RLIMIT_NOFILE is " + hard + " in place of unlimited");
  }

  @ParameterizedTest
  @EnumSource(names = {"AS", "DATA", "STACK", "NPROC", "FSIZE"})
  void aLimitOfZeroIsNeverTheNodesFault(ResourceLimit limit) {
    try {
      assertThat(run(command("true").resourceLimit(limit, 0)).status()).isNotNull();
    } catch (CompletionException e) {
      assertThat(((StartException) e.getCause()).isNodeFault()).as(e.toString()).isFalse();
    }
  }

  @ParameterizedTest
  @CsvSource({"0077, rw-------, rwx------", "0000, rw-rw-rw-, rwxrwxrwx"})
  void outputAndItsDirectoriesAreMadeUnderTheUmask(String umask, String file, String directory)
      throws IOException {
    Path link = Files.createSymbolicLink(dir.resolve("link"), Path.of("errors"));
    run(
        shell("umask; : >own")
            .umask(Integer.parseInt(umask, 8))
            .directory(dir.toString())
            .output(Redirect.file("logs/out"))
            .error(Redirect.append(link.toString())));
    assertThat(dir.resolve("logs/out")).hasContent(umask);
    assertThat(Stream.of("logs/out", "errors", "own", "logs"))
        .map(
            name -> PosixFilePermissions.toString(Files.getPosixFilePermissions(dir.resolve(name))))
        .containsExactly(file, file, file, directory);
  }

  /** The second is what the usual umask of 022 would give too. */
  @ParameterizedTest
  @CsvSource({"'g::rwx,o::-', rw-rw----, rwxrwx---", "'g::rx,o::rx', rw-r--r--, rwxr-xr-x"})
  void aLooseUmaskDoesNotOpenWhatADefaultAclCloses(String acl, String file, String directory)
      throws Exception {
    Machine.require(Files.isExecutable(Path.of("/usr/bin/setfacl")), "setfacl");
    Process setfacl =
        new ProcessBuilder("setfacl", "-d", "-m", "u::rwx," + acl, dir.toString()).start();
    Machine.require(setfacl.waitFor() == 0, "a file system with ACLs");
    run(shell(": >own").umask(0).directory(dir.toString()).output(Redirect.file("logs/out")));
    assertThat(Stream.of("own", "logs/out", "logs"))
        .map(
            name -> PosixFilePermissions.toString(Files.getPosixFilePermissions(dir.resolve(name))))
        .containsExactly(file, file, directory);
  }

  @ParameterizedTest
  @ValueSource(strings = {"/dev/stdout", "/dev/fd/2", "/proc/thread-self/fd/1", "link", "fds/2"})
  void aNameThatLeadsToTheDescriptorsOfWhoeverOpensItIsRefused(String name) throws IOException {
    Files.createSymbolicLink(dir.resolve("link"), Path.of("/dev/stderr"));
    Files.createSymbolicLink(dir.resolve("fds"), Path.of("/dev/../dev/fd"));
    Redirect file = Redirect.append(name);
    for (StepSpec.Builder spec :
        List.of(command("true").output(file), command("true").input(Redirect.file(name)))) {
      assertThatThrownBy(() -> run(spec.directory(dir.toString())))
          .cause()
          .hasMessageContaining(name + ": it names a descriptor")
          .isInstanceOfSatisfying(StartException.class, e -> assertThat(e.isNodeFault()).isFalse());
    }
    Files.delete(dir.resolve("link")); // JUnit warns of links that lead out of its directory.
    Files.delete(dir.resolve("fds"));
  }

  @Test
  void aTaskThatAsksToDieWithItsParentOutlivesTheThreadThatStartedIt() throws Exception {
    Machine.require(Files.isExecutable(Path.of("/usr/bin/setpriv")), "setpriv");
    Tasks tasks =
        new Tasks(command("setpriv", "--pdeathsig", "KILL", "cat").input(Redirect.stream()));
    Thread starter =
        new Thread(
            () -> {
              await(tasks.startOn(tracker).container.write("asked\n".getBytes(UTF_8)));
              assertThatCode(tasks::nextLine).doesNotThrowAnyException();
            });
    starter.start();
    starter.join();
    await(tasks.container.write("still here\n".getBytes(UTF_8)));
    tasks.container.closeInput();
    assertThat(tasks.finish().stdout()).isEqualTo("asked\nstill here\n");
  }

  @Test
  void tellsExit137FromSigkill() {
    assertThat(run(shell("exit 137")).status()).isEqualTo(ExitStatus.exited(137));
    assertThat(start(command("sleep", "600")).kill().status())
        .isEqualTo(ExitStatus.signalled(Signal.KILL));
  }

  @Test
  void passesArgumentsWithoutAShell() {
    assertThat(run(command("printf", "[%s]", "", "a b", "$HOME", "*", "'\"\n")).stdout())
        .isEqualTo("[][a b][$HOME][*]['\"\n]");
  }

  @Test
  void laysVariablesOverTheJvmsOrStartsFromNone() {
    assertThat(run(command("env").environment("HOME", "/elsewhere")).stdout().lines())
        .contains("PATH=" + System.getenv("PATH"))
        .filteredOn(line -> line.startsWith("HOME="))
        .containsExactly("HOME=/elsewhere");
    StepSpec.Builder bare = command("env").clearEnvironment().environment("BASH_FUNC_m%%", "() {");
    assertThat(run(bare).stdout().lines().filter(line -> !line.startsWith("MUSTER_CONTAINER_")))
        .containsExactly("BASH_FUNC_m%%=() {");
  }

  @Test
  void refusesAVariableThatNoProcessCanHave() {
    Tasks tasks = new Tasks(command("true"));
    Redirect none = Redirect.discard();
    tasks.tasks().set(0, new Tasks.OneTask(0, Map.of("BAD", "a\0b"), none, none, none));
    assertThat(tasks.refusalBy(tracker)).hasMessageContainingAll("BAD", "NUL");
  }

  @Test
  void searchesTheTasksOwnPathFromItsOwnDirectory() throws IOException {
    Files.createDirectories(dir.resolve("a/tool"));
    Files.writeString(Files.createDirectories(dir.resolve("b")).resolve("tool"), "not executable");
    Machine.executable(dir.resolve("c/tool"), "#!/bin/sh\npwd -P\n");
    StepSpec.Builder spec = command("tool").directory(dir.toString());
    assertThat(run(spec.environment("PATH", "a:b:c")).stdout()).isEqualTo(dir.toRealPath() + "\n");
    assertThat(run(command("c/tool").directory(dir.toString())).status().succeeded()).isTrue();
    assertRefused(spec.environment("PATH", "b"), 126, "tool", "Permission denied");
    assertRefused(command("true").environment("PATH", dir.toString()), 127, "true", "No such file");
  }

  @Test
  void blamesTheJobForWhatItNamed() throws Exception {
    String missing = dir.resolve("missing/file").toString();
    String plain = Files.writeString(dir.resolve("plain"), "").toString();
    assertRefused(command(missing), 127, missing, "No such file or directory");
    assertRefused(command(plain), 126, plain, "Permission denied");
    assertRefused(command("true").directory(missing), 126, "directory " + missing, "No such file");
    assertRefused(command("true").directory(plain), 126, "directory " + plain, "Not a directory");
    assertRefused(
        command("true").output(Redirect.file(plain + "/x")), 126, "output", "Not a directory");
    assertRefused(command("true").input(Redirect.file(missing)), 126, "input", "No such file");
    assertRefused(command("true", "x".repeat(3 << 20)), 126, "Argument list too long");
    String fifo = Machine.fifo(dir.resolve("nobody-reads")).toString();
    assertRefused(command("true").output(Redirect.file(fifo)), 126, fifo, "FIFO");
  }

  @Test
  void makesAnOutputFilesDirectoriesAndKeepsWhatAnEarlierAttemptWrote() throws IOException {
    Redirect file = Redirect.file("runs/42/log");
    Path log = dir.resolve(file.path());
    echo("first", file, 0);
    Files.setPosixFilePermissions(log, PosixFilePermissions.fromString("rw-------"));
    echo("second", file, 1);
    echo("second again", file, 1);
    assertThat(log).hasContent("second again");
    assertThat(Files.getPosixFilePermissions(log))
        .isEqualTo(PosixFilePermissions.fromString("rw-------"));
    assertThat(Path.of(log + ".before-restart1")).hasContent("first");

    echo("third", Redirect.overwrite(file.path()), 2);
    Files.createSymbolicLink(dir.resolve("link"), log);
    echo("fourth", Redirect.file("link"), 3);
    assertThat(log).hasContent("third\nfourth");
    assertThat(log.getParent().toFile().list()).containsOnly("log", "log.before-restart1");
  }

  private void echo(String text, Redirect output, int restarts) {
    StepSpec.Builder spec = command("echo", text).directory(dir.toString()).output(output);
    new Tasks(spec, Tasks.Job.PLAIN.restarts(restarts)).startOn(tracker).finish();
  }

  @Test
  void leavesNothingRunningIfOneTaskCannotStart() {
    Tasks tasks = new Tasks(command("sleep", "600").tasks(3));
    Redirect stream = Redirect.stream();
    tasks.tasks().set(2, new Tasks.OneTask(2, Map.of("PATH", "/none"), stream, stream, stream));
    assertThat(tasks.refusalBy(tracker).exitStatus().code()).isEqualTo(127);
    assertThat(ProcessHandle.current().descendants().map(c -> c.info().command().orElse("")))
        .noneMatch(command -> command.endsWith("/sleep"));
    assertThat(tasks.exit(0)).isNotDone();
  }

  @Test
  void runsAScriptFromAPrivateFileAndRemovesIt() throws Exception {
    List<String> lines =
        run(script("#!/bin/sh\necho \"$0\"; stat -c %a \"$0\"; echo \"$2\"", "one", "t w o"))
            .stdout()
            .lines()
            .toList();
    assertThat(lines.subList(1, 3)).containsExactly("700", "t w o");
    assertThat(Path.of(lines.get(0))).isAbsolute();
    assertRemoved(Path.of(lines.get(0)));
  }

  void assertRemoved(Path script) throws Exception {
    assertThat(script).doesNotExist();
  }

  @Test
  void readsTheInterpreterLineAsTheKernelDoes() {
    assertThat(run(script("#!/bin/sh -e\nfalse\necho reached")).stdout()).isEmpty();
    assertThat(run(script("#! \t/usr/bin/printf  [one  word] %.0s \t\r\n")).stdout())
        .isEqualTo("[one  word] ");
    assertRefused(script("#!/no/such/shell\n"), 127, "interpreter /no/such/shell");
    assertRefused(script("#!sh\n"), 127, "interpreter ./sh");
    assertRefused(script("#! \necho"), 126, "names no interpreter");
    assertRefused(script("#!/bin/sh " + "x".repeat(5000)), 126, "longer than 4096");
  }

  @Test
  void everyTaskReadsTheWholeInputFile() throws IOException {
    Path file = Files.writeString(dir.resolve("in"), "all of it");
    Tasks tasks = run(command("cat").tasks(2).input(Redirect.file(file.toString())));
    assertThat(List.of(tasks.text(0, STDOUT), tasks.text(1, STDOUT))).containsOnly("all of it");
    assertThat(run(command("cat")).stdout()).isEmpty();
  }

  @Test
  void aWriteWaitsForATaskThatDoesNotReadUntilItEnds() {
    Tasks tasks = start(command("sleep", "600").input(Redirect.stream()));
    CompletableFuture<Void> write = tasks.container.write(new byte[4 << 20]).toCompletableFuture();
    assertThat(run(command("echo", "others go on")).stdout()).isEqualTo("others go on\n");
    assertThat(write).isNotDone();
    await(tasks.container.signal(Signal.KILL));
    await(write);
    await(tasks.container.write(new byte[1]));
    tasks.finish();
  }

  @Test
  void aWriteToAClosedInputCompletes() throws Exception {
    Tasks tasks = start(shell("exec <&-; echo closed; exec sleep 600").input(Redirect.stream()));
    tasks.nextLine();
    await(tasks.container.write(new byte[1 << 20]));
    assertThat(tasks.exit(0)).isNotDone();
    tasks.kill();
  }

  @Test
  void aFullListenerBlocksTheTask() throws Exception {
    Tasks tasks = new Tasks(command("head", "-c", "8000000", "/dev/zero"));
    tasks.room = new CompletableFuture<>();
    tasks.startOn(tracker);
    eventually("the task blocks", () -> tasks.chunks.get() > 0 && isAsleep(tasks));
    assertThat(run(command("echo", "others go on")).stdout()).isEqualTo("others go on\n");
    assertThat(tasks.chunks).hasValue(1);
    assertThat(tasks.exit(0)).isNotDone();
    tasks.room.complete(null);
    assertThat(tasks.finish().bytes(0, STDOUT)).hasSize(8_000_000);
  }

  static boolean isAsleep(Tasks tasks) {
    return await(tasks.container.inspect()).stream().allMatch(p -> p.state().startsWith("S"));
  }

  @Test
  void destroyEndsOutputThatNobodyTakes() throws Exception {
    Tasks tasks = new Tasks(command("yes"));
    tasks.room = new CompletableFuture<>();
    tasks.startOn(tracker);
    eventually("there is output", () -> tasks.chunks.get() > 0);
    await(tasks.container.signal(Signal.KILL));
    await(tasks.container.awaitEmpty());
    await(tasks.container.destroy());
    assertThat(tasks.end(0, STDOUT)).isDone();
    tasks.room.complete(null);
    assertThat(tasks.violations).isEmpty();
  }

  @Test
  void outputCanEndBeforeTheTaskDoes() {
    Tasks tasks = start(shell("exec sleep 600 >&-"));
    await(tasks.end(0, STDOUT));
    assertThat(tasks.exit(0)).isNotDone();
    tasks.kill();
  }

  @Test
  void deliversAnySignal() throws Exception {
    Tasks tasks = start(shell("trap 'exit 7' USR1; echo ready; read _").input(Redirect.stream()));
    tasks.nextLine();
    await(tasks.container.signal(Signal.STOP));
    eventually("it stops", () -> await(tasks.container.inspect()).get(0).state().startsWith("T"));
    await(tasks.container.signal(Signal.CONT));
    eventually("it reads again", () -> isAsleep(tasks));
    await(tasks.container.signal(Signal.USR1));
    assertThat(tasks.finish().status()).isEqualTo(ExitStatus.exited(7));
  }

  @Test
  void aSignalForTheTasksSparesWhatTheyHaveStarted() throws Exception {
    Tasks tasks =
        start(
            shell(
                "trap 'kill $!; wait $!; echo $?; exit 7' USR1; sh -c 'echo ready; exec sleep 600' & wait"));
    tasks.nextLine();
    await(tasks.container.signalTasks(Signal.USR1));
    assertThat(tasks.nextLine()).as("the child lived until the trap's SIGTERM").isEqualTo("143");
    assertThat(tasks.finish().status()).isEqualTo(ExitStatus.exited(7));
    await(tasks.container.signalTasks(Signal.USR1));
  }

  @Test
  void aChildThatOutlivesItsTerminatedParentIsStillKilled() throws Exception {
    Tasks tasks =
        start(shell("setsid env -i sh -c 'trap \"\" TERM; echo $$; exec sleep 600' & wait"));
    String child = tasks.nextLine();
    await(tasks.container.signal(Signal.TERM));
    assertThat(tasks.status()).isEqualTo(ExitStatus.signalled(Signal.TERM));
    CompletableFuture<Void> empty = tasks.container.awaitEmpty().toCompletableFuture();
    assertThat(await(tasks.container.inspect())).extracting(ProcessInfo::id).containsExactly(child);
    assertThat(empty).isNotDone();
    await(tasks.container.signal(Signal.KILL));
    await(empty);
    assertThat(Machine.isRunning(child)).isFalse();
    tasks.finish();
  }

  @Test
  void describesProcessesParentsFirst() throws Exception {
    Tasks tasks = start(shell("echo $$; cat -u; true").input(Redirect.stream()));
    String shell = tasks.nextLine();
    await(tasks.container.write("from cat\n".getBytes(UTF_8)));
    tasks.nextLine();
    eventually("both block", () -> isAsleep(tasks));
    List<ProcessInfo> processes = await(tasks.container.inspect());
    assertThat(processes).hasSize(2);
    assertThat(processes.get(0).id()).isEqualTo(shell);
    ProcessInfo cat = processes.get(1);
    assertThat(cat.command()).isEqualTo("cat -u");
    assertThat(cat.parentId()).isEqualTo(shell);
    assertThat(cat.state()).isEqualTo("S (sleeping)");
    assertThat(cat.waitChannel()).containsAnyOf("pipe_read", "pipe_wait");
    assertThat(cat.dumpingCore()).isFalse();
    assertThat(cat.details()).anyMatch(line -> line.startsWith("fd 0 -> pipe:"));
    tasks.kill();
  }

  @Test
  void killingOneContainerSparesOthersAndTheHostsChildren() throws Exception {
    Tasks victim = start(command("sleep", "600"));
    Tasks other = start(shell("read word; echo $word").input(Redirect.stream()));
    Process own = new ProcessBuilder("setsid", "sh", "-c", "read _; exit 5").start();
    victim.kill();
    await(other.container.write("alive\n".getBytes(UTF_8)));
    assertThat(other.finish().stdout()).isEqualTo("alive\n");
    own.getOutputStream().close();
    assertThat(own.waitFor()).isEqualTo(5);
    own.getInputStream().close();
    own.getErrorStream().close();
  }

  @Test
  void startsFromManyThreadsAtOnce() {
    ExecutorService threads = Executors.newFixedThreadPool(8);
    List<CompletableFuture<String>> outputs =
        IntStream.range(0, 64)
            .mapToObj(i -> script("#!/bin/sh\necho " + i))
            .map(spec -> CompletableFuture.supplyAsync(() -> run(spec).stdout(), threads))
            .toList();
    for (int i = 0; i < outputs.size(); i++) {
      assertThat(await(outputs.get(i))).isEqualTo(i + "\n");
    }
    threads.shutdown();
  }

  @Test
  void closingKillsWhatStillRunsAndRefusesMore() throws Exception {
    String child = start(script("#!/bin/sh\nsleep 600 & echo $!; wait")).nextLine();
    tracker.close();
    assertThat(Machine.isRunning(child)).isFalse();
    StartException refusal = new Tasks(command("true")).refusalBy(tracker);
    assertThat(refusal).hasMessageContaining("closed");
    assertThat(refusal.isNodeFault()).isTrue();
  }
}
