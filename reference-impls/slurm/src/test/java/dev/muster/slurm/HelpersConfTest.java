package dev.muster.slurm;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.tuple;

import dev.muster.api.HostList;
import dev.muster.api.NodeSpec;
import dev.muster.api.spi.HookPoint;
import dev.muster.slurm.HelpersConf.Helper;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** {@code helpers.conf}, and the keys of {@code slurm.conf} for reboots, health and power. */
class HelpersConfTest {
  @TempDir Path directory;

  @Test
  void readsASitesFileAsItWasSaved() throws IOException {
    SlurmConf conf =
        read(
            "NodeName=n[1-3] Features=ib,mig=on\nNodeFeaturesPlugins=node_features/helpers",
            """
            \uFEFF# GPUs\r
            nodename=n[1-2] FEATURE=mig=on,mig=off \\\r
            \tHelper="bin/set mig" flags=Rebootless\r
            \r
            Helper=/usr/bin/driver Feature=driver=450\r
            MutuallyExclusive=mig=on,mig=off\r
            MutuallyExclusive=driver=450,drivr=535\r
            AllowUserBoot=ann,bo ExecTime=2min BootTime=300\r
            """);
    HelpersConf helpers = conf.helpers();
    Optional<HostList> firstTwo = Optional.of(HostList.parse("n[1-2]"));
    assertThat(helpers.helpers())
        .extracting(Helper::feature, Helper::program, Helper::nodes, Helper::rebootless)
        .containsExactly(
            tuple("mig=on", directory + "/bin/set mig", firstTwo, true),
            tuple("mig=off", directory + "/bin/set mig", firstTwo, true),
            tuple("driver=450", "/usr/bin/driver", Optional.empty(), false));
    assertThat(helpers.mutuallyExclusive())
        .containsExactly(List.of("mig=on", "mig=off"), List.of("driver=450", "drivr=535"));
    assertThat(helpers.allowedUsers()).containsExactly("ann", "bo");
    assertThat(helpers.execTime()).hasMinutes(2);
    assertThat(conf.nodes())
        .as("a feature that a helper serves is not one that the node always has")
        .extracting(NodeSpec::features)
        .containsExactly(Set.of("ib"), Set.of("ib"), Set.of("ib", "mig=on"));
    assertThat(conf.warnings())
        .containsExactly("MutuallyExclusive names features that have no helper: drivr=535");
  }

  @Test
  void theFileIsReadIfItIsThereUnlessThePluginIsSwitchedOff() throws IOException {
    assertThat(read("NodeName=n1").helpers().helpers()).isEmpty();
    assertThat(read("NodeName=n1", "Feature=a Helper=h").helpers().helpers()).hasSize(1);
    assertThat(read("NodeFeaturesPlugins=", "nonsense").helpers().helpers()).isEmpty();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          Feture=b Helper=h                   | unknown key "Feture"; did you mean Feature?
          Feature=b                           | needs both Feature=NAMES and Helper=PROGRAM
          NodeName=n1 Helper=h                | needs both
          Feature=b Helper=h Feature=c        | Feature is given twice on one line
          Feature=b&c Helper=h                | feature "b&c" must be
          Feature=b Helper=h Flags=fast       | Flags: "fast" is not rebootless
          NodeName=n[2-3] Feature=a Helper=g  | /h on n2
          Feature=a Helper=h Flags=rebootless | a is rebootless on only some of its lines
          NodeName= Feature=b Helper=h        | it names no node
          ExecTime=soon                       | ExecTime: "soon" is not a time
          BootTime=soon                       | BootTime: "soon" is not a time
          """)
  void anErrorNamesTheFileTheLineAndTheCause(String line, String cause) {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> read("NodeName=n1", "NodeName=n[1-2] Feature=a Helper=h\n" + line))
        .withMessageStartingWith(directory + "/helpers.conf:2: ")
        .withMessageContaining(cause);
  }

  @Test
  void readsTheProgramsForRebootsHealthAndPower() throws IOException {
    SlurmConf conf =
        read(
            """
            NodeName=n1
            NodeName=c1 State=CLOUD
            RebootProgram="/sbin/shutdown  -r now" HealthCheckProgram=nhc
            SuspendProgram=off ResumeProgram=/bin/on SuspendTime=INFINITE SuspendExcNodes=n1:1,gpus
            """);
    assertThat(conf.scripts(HookPoint.REBOOT)).containsExactly("/sbin/shutdown");
    assertThat(conf.arguments(HookPoint.REBOOT)).containsExactly("-r", "now");
    assertThat(conf.scripts(HookPoint.HEALTH_CHECK)).containsExactly(directory + "/nhc");
    assertThat(conf.suspendProgram()).hasValue(directory + "/off");
    assertThat(conf.resumeProgram()).hasValue("/bin/on");
    assertThat(conf.config().suspendTime()).isZero();
    assertThat(conf.config().suspendExcludedNodes()).containsExactly("n1", "gpus");
    assertThat(conf.nodes()).extracting(NodeSpec::startsPoweredDown).containsExactly(false, true);
    assertThat(conf.settings())
        .containsEntry("RebootProgram", "/sbin/shutdown -r now")
        .containsEntry("SuspendTime", "INFINITE");
    assertThat(conf.warnings()).containsExactly("SuspendExcNodes names what is no node: gpus");
  }

  @Test
  void powerSavingWithoutItsProgramsIsAmongWhatHasNoEffect() throws IOException {
    assertThat(read("SuspendTime=600\nNodeName=c1 State=CLOUD").warnings())
        .containsExactly(
            "these keys have no effect here: SuspendTime without SuspendProgram,"
                + " State=CLOUD without ResumeProgram");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          NodeFeaturesPlugins=node_features/helpers | helpers.conf: no such file
          NodeFeaturesPlugins=helpers,knl_generic   | is not the name of one plugin
          ResumeProgram=on                          | needs both SuspendProgram and ResumeProgram
          """)
  void whatCannotWorkIsRefusedWhereItIsAskedFor(String line, String cause) {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> read("NodeName=n1\n" + line))
        .withMessageStartingWith(directory + "/slurm.conf:2: ")
        .withMessageContaining(cause);
  }

  private SlurmConf read(String main, String helpers) throws IOException {
    Files.writeString(directory.resolve("helpers.conf"), helpers);
    return read(main);
  }

  private SlurmConf read(String main) throws IOException {
    return SlurmConf.read(Files.writeString(directory.resolve("slurm.conf"), main));
  }
}
