package dev.muster.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.api.NodeSpec;
import dev.muster.api.spi.Address;
import dev.muster.core.Agent;
import dev.muster.core.Controller;
import dev.muster.jdbc.JdbcStore;
import dev.muster.local.FunctionTracker;
import dev.muster.local.InProcessNetwork;
import dev.muster.local.SystemClock;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SecondStartTest {
  @TempDir Path state;

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aHostWithAStoreAndNoBootIdRunsJobsAtEachStart(boolean inGoodOrder) throws Exception {
    for (int run = 1; run <= 3; run++) {
      InProcessNetwork network = new InProcessNetwork();
      try (SystemClock clock = new SystemClock();
          var store = JdbcStore.sqlite(state);
          var tracker = FunctionTracker.of(Map.of("ok", call -> new byte[0]));
          Controller controller =
              Controller.builder(clock, network.transport(Address.CONTROLLER))
                  .store(store)
                  .node(NodeSpec.named("n").build())
                  .start();
          Agent agent =
              Agent.builder("n", clock, network.transport(Address.node("n")))
                  .tracker(tracker)
                  .start()) {
        var job = controller.scheduler().submit(JobSpec.function("ok", new byte[0]).build()).join();
        assertThat(job.completion().get(1, TimeUnit.MINUTES).state()).isEqualTo(JobState.COMPLETED);
        if (inGoodOrder) {
          agent.detach().join();
        }
      }
    }
  }
}
