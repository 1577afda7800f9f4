package dev.muster.local;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.muster.api.StepSpec;
import dev.muster.spi.proctrack.ProcessTracker;
import dev.muster.testkit.ProcessTrackerContract;
import dev.muster.testkit.SampleProgram;
import java.io.IOException;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Nested;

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
