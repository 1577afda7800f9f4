package dev.muster.local;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.muster.api.Program;
import dev.muster.api.StepSpec;
import dev.muster.spi.proctrack.Container;
import dev.muster.spi.proctrack.ProcessTracker;
import dev.muster.spi.proctrack.RecoverRequest;
import dev.muster.spi.proctrack.StartRequest;
import dev.muster.testkit.ProcessTrackerContract;
import dev.muster.testkit.SampleProgram;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.io.TempDir;

class TrackerContractsTest {
  @Nested
  class Cgroup extends ProcessTrackerContract {
    @Override
    protected ProcessTracker newTracker() {
      return Machine.require(ProcessTrackers::cgroup);
    }
  }

  @Nested
  class ProcessGroup extends ProcessTrackerContract {
    @Override
    protected ProcessTracker newTracker() {
      return Machine.require(ProcessTrackers::processGroup);
    }
  }

  @Nested
  class Portable extends ProcessTrackerContract {
    @Override
    protected ProcessTracker newTracker() {
      return ProcessTrackers.processBuilder();
    }
  }

  /** Hides that it can be closed. */
  private record Lent(ProcessTracker tracker) implements ProcessTracker {
    @Override
    public String name() {
      return tracker.name();
    }

    @Override
    public boolean runs(Program.Kind kind) {
      return tracker.runs(kind);
    }

    @Override
    public boolean runsAsJobUser() {
      return tracker.runsAsJobUser();
    }

    @Override
    public CompletionStage<Container> start(StartRequest request) {
      return tracker.start(request);
    }

    @Override
    public CompletionStage<Optional<Container>> recover(RecoverRequest request) {
      return tracker.recover(request);
    }

    @Override
    public boolean neverStarted(RecoverRequest request) {
      return tracker.neverStarted(request);
    }
  }

  /** A keeper takes a JVM's start, so one spool serves all checks. */
  abstract static class Detached extends ProcessTrackerContract {
    @TempDir(factory = SpoolTestBase.InTmp.class)
    static Path directory;

    private static Spool spool;
    private final String kind;

    Detached(String kind) {
      this.kind = kind;
    }

    @AfterAll
    static void endTheKeeper() throws IOException {
      if (spool != null) {
        closeSpool();
        Spool.killAll(directory);
      }
    }

    private static void closeSpool() {
      spool.close();
      spool = null;
    }

    @Override
    protected ProcessTracker newTracker() throws IOException {
      if (spool == null) {
        Machine.require(
                () ->
                    kind.equals("cgroup")
                        ? ProcessTrackers.cgroup()
                        : ProcessTrackers.processGroup())
            .close();
        spool = Spool.builder(directory).tracker(kind).open();
      }
      return new Lent(spool.tracker());
    }

    @Override
    protected ProcessTracker afterRestart(ProcessTracker tracker) throws IOException {
      closeSpool();
      return newTracker();
    }
  }

  @Nested
  class DetachedCgroup extends Detached {
    DetachedCgroup() {
      super("cgroup");
    }
  }

  @Nested
  class DetachedProcessGroup extends Detached {
    DetachedProcessGroup() {
      super("pgid");
    }
  }

  @Nested
  class Functions extends ProcessTrackerContract {
    private final Map<String, TaskFunction> functions =
        Map.of(
            "SUCCEED", call -> new byte[0],
            "GREET", call -> "hello\n".getBytes(UTF_8),
            "PRINT_VARIABLE", call -> call.environment().get("SAMPLE").getBytes(UTF_8),
            "FLOOD", call -> new byte[1 << 20],
            "HANG", call -> new CompletableFuture<byte[]>().get(),
            "FAIL", call -> CompletableFuture.<byte[]>failedFuture(new IOException()).get());

    @Override
    protected ProcessTracker newTracker() {
      return FunctionTracker.of(functions);
    }

    @Override
    protected Optional<StepSpec.Builder> step(SampleProgram sample) {
      return Optional.of(StepSpec.function(sample.name(), new byte[0]))
          .filter(step -> sample == SampleProgram.MISSING || functions.containsKey(sample.name()));
    }
  }
}
