package dev.muster.examples;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpServer;
import dev.muster.api.JobInfo;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.api.StepSpec;
import dev.muster.local.LocalCluster;
import dev.muster.spi.proctrack.ProcessTracker;
import dev.muster.testkit.ProcessTrackerContract;
import dev.muster.testkit.SampleProgram;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class HttpTrackerTest extends ProcessTrackerContract {
  private final List<String> inputs = new CopyOnWriteArrayList<>();
  private HttpServer service;

  @BeforeEach
  void serve() throws IOException {
    service = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    answer("/SUCCEED", 200);
    answer("/FAIL", 500);
    service.createContext("/HANG", unanswered -> {});
    service.start();
  }

  private void answer(String path, int status) {
    service.createContext(
        path,
        call -> {
          inputs.add(new String(call.getRequestBody().readAllBytes(), UTF_8));
          call.sendResponseHeaders(status, -1);
          call.close();
        });
  }

  @AfterEach
  void stop() {
    service.stop(0);
  }

  @Override
  protected ProcessTracker newTracker() {
    return new HttpTracker(URI.create("http://localhost:" + service.getAddress().getPort()));
  }

  @Override
  protected Optional<StepSpec.Builder> step(SampleProgram sample) {
    return switch (sample) {
      case SUCCEED, FAIL, HANG, MISSING ->
          Optional.of(StepSpec.function(sample.name(), new byte[0]));
      default -> Optional.empty();
    };
  }

  @Test
  void aJobIsACallAndFailsWithItsStatus() {
    try (LocalCluster cluster = LocalCluster.builder().nodes("n1").tracker(newTracker()).start()) {
      JobSpec spec = JobSpec.function("FAIL", "frame 1".getBytes(UTF_8)).build();
      JobInfo job = cluster.scheduler().submit(spec).join().completion().join();

      assertThat(inputs).containsExactly("frame 1");
      assertThat(job.state()).isEqualTo(JobState.FAILED);
      assertThat(job.toString()).contains("/FAIL: 500");
    }
  }
}
