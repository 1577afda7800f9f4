package dev.muster.slurm;

import static java.util.concurrent.CompletableFuture.completedStage;

import dev.muster.api.spi.Admission;
import dev.muster.api.spi.Hook;
import dev.muster.api.spi.HookPoint;
import dev.muster.api.spi.TaskSetup;
import dev.muster.testkit.AdmissionContract;
import dev.muster.testkit.HookContract;
import dev.muster.testkit.TaskSetupContract;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.io.TempDir;

class SlurmContractsTest {
  @TempDir Path dir;

  @Nested
  class Embedded extends TaskSetupContract {
    @Override
    protected TaskSetup newSetup() {
      return new SlurmTasks(dir);
    }
  }

  @Nested
  class Durable extends TaskSetupContract {
    @Override
    protected TaskSetup newSetup() throws IOException {
      return SlurmTasks.durable(dir.resolve("srun"));
    }
  }

  @Nested
  class Hooks extends HookContract {
    @Override
    protected Map<HookPoint, Hook> newHooks() {
      Hook hook =
          closeAfterCheck(new SlurmHooks(dir))
              .hook(variables -> request -> completedStage(variables.apply(request)));
      return Stream.of(HookPoint.values()).collect(Collectors.toMap(point -> point, point -> hook));
    }

    @Override
    protected boolean mayReboot() {
      return true;
    }
  }

  @Nested
  class Defaults extends AdmissionContract {
    @Override
    protected Admission newAdmission() throws IOException {
      String text = "NodeName=n1 RealMemory=1000\nMaxArraySize=5\nDefMemPerNode=100\n";
      SlurmConf conf = SlurmConf.read(Files.writeString(dir.resolve("slurm.conf"), text));
      return request -> completedStage(conf.admit(request.spec()));
    }
  }
}
