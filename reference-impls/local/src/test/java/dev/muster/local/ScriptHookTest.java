package dev.muster.local;

import static dev.muster.local.Machine.await;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.spi.HookActivity;
import dev.muster.api.spi.HookRequest;
import dev.muster.api.spi.ProcessInfo;
import java.io.IOException;
import java.lang.reflect.Proxy;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ScriptHookTest {
  @TempDir Path dir;
  private final LocalTracker tracker = Machine.require(ProcessTrackers::processGroup);
  private final List<HookActivity> activities = new CopyOnWriteArrayList<>();
  private boolean deadlinePassed;

  @AfterEach
  void close() {
    tracker.close();
  }

  private Path script(String name, String body) throws IOException {
    return Machine.executable(dir.resolve(name), "#!/bin/sh\n" + body + "\n");
  }

  private Path logging(String name) throws IOException {
    return script(name, "echo " + name + " >> \"$LOG\"");
  }

  private List<String> log() throws IOException {
    return Files.exists(dir.resolve("log")) ? Files.readAllLines(dir.resolve("log")) : List.of();
  }

  private ScriptHook hook(String... globs) {
    return ScriptHook.of(
        tracker,
        Stream.of(globs).map(glob -> dir + "/" + glob).toList(),
        request -> Map.of("LOG", dir.resolve("log").toString()));
  }

  /** Completes with the failure's message, or with "ok". */
  private CompletableFuture<String> run(ScriptHook hook) {
    HookRequest request =
        (HookRequest)
            Proxy.newProxyInstance(
                getClass().getClassLoader(),
                new Class<?>[] {HookRequest.class},
                (proxy, method, arguments) -> {
                  if (method.getName().equals("features")) {
                    return List.of();
                  }
                  assertThat(method.getName()).isEqualTo("report");
                  HookActivity activity = (HookActivity) arguments[0];
                  activities.add(activity);
                  if (deadlinePassed) {
                    activity.kill();
                  }
                  return null;
                });
    return hook.run(request)
        .handle((result, failure) -> failure == null ? "ok" : failure.getMessage())
        .toCompletableFuture();
  }

  @Test
  void runsPathsInOrderAndEachGlobInReverseAsItIsNow() throws IOException {
    for (String name : List.of("first", "a.d/10", "a.d/9", "a.d/.hidden", "b.d/10", "last")) {
      logging(name);
    }
    ScriptHook hook = hook("first", "[ab].d/*", "las?");
    assertThat(await(run(hook))).isEqualTo("ok");
    assertThat(log()).containsExactly("first", "b.d/10", "a.d/9", "a.d/10", "last");
    assertThat(activities.stream().map(activity -> dir.relativize(Path.of(activity.name())) + ""))
        .containsExactlyElementsOf(log());
    logging("a.d/new");
    assertThat(await(run(hook))).isEqualTo("ok");
    assertThat(log()).contains("a.d/new");
  }

  @Test
  void whatCannotBeRunIsAFailure() throws IOException {
    Files.writeString(dir.resolve("README"), "not a script");
    assertThat(await(run(hook("none.d/*")))).isEqualTo("no script matches " + dir + "/none.d/*");
    assertThat(await(run(hook("absent")))).contains(dir + "/absent", "No such file");
    assertThat(await(run(hook("READ*")))).contains(dir + "/README", "Permission denied");
    assertThat(await(run(hook("[oops")))).contains("[oops is not a glob");
  }

  @Test
  void theFirstFailureSkipsTheRestAndIsQuoted() throws IOException {
    logging("d/10-skipped");
    Path gpu = script("d/50-gpu", "echo 'no driver' >&2; exit 3");
    assertThat(await(run(hook("d/*", "d/10-skipped"))))
        .isEqualTo(gpu + " ended with exit code 3: no driver");
    assertThat(log()).isEmpty();
  }

  @Test
  void outputIsDrainedAndOnlyItsEndIsKept() throws IOException {
    script("noisy", "seq 500000; exit 1");
    assertThat(await(run(hook("noisy")))).endsWith("499999\n500000").hasSizeLessThan(1500);
  }

  @Test
  void aScriptHasNoInputAndOnlyTheVariablesItWasGiven() throws IOException {
    script("probe", "cat; echo \"home=$HOME\" >> \"$LOG\"");
    assertThat(await(run(hook("probe")))).isEqualTo("ok");
    assertThat(log()).containsExactly("home=");
  }

  @Test
  void aBackgroundChildThatHoldsThePipeIsKilledNotAwaited() throws IOException {
    script("daemonize", "setsid sleep 600 & echo $! >> \"$LOG\"");
    assertThat(await(run(hook("daemonize")))).isEqualTo("ok");
    assertThat(Machine.isRunning(log().get(0))).isFalse();
  }

  @Test
  void aHungScriptCanBeInspectedAndKilledWithItsTree() throws Exception {
    Path hung = script("hung", "sleep 600 | cat");
    logging("after");
    CompletableFuture<String> outcome = run(hook("hung", "after"));
    HookActivity activity = activities.get(0);
    Machine.eventually(
        "cat blocks",
        () ->
            activity.inspect().stream()
                .anyMatch(p -> p.command().equals("cat") && p.waitChannel().contains("pipe")));
    List<ProcessInfo> tree = activity.inspect();
    assertThat(tree).hasSize(3);
    assertThat(tree.get(0).command()).contains(hung.toString());
    activity.kill();
    assertThat(await(outcome)).isEqualTo(hung + " ended with SIGKILL");
    assertThat(tree).noneMatch(process -> Machine.isRunning(process.id()));
    assertThat(log()).isEmpty();
  }

  @Test
  void nothingStartsAfterTheDeadline() throws IOException {
    logging("late");
    deadlinePassed = true;
    assertThat(await(run(hook("late")))).contains("late was not started");
    assertThat(log()).isEmpty();
  }
}
