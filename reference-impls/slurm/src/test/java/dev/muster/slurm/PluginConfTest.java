package dev.muster.slurm;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PluginConfTest {
  @TempDir private Path directory;

  @Test
  void keysNamePluginsAndLinesGiveThemSettings() throws IOException {
    SlurmConf conf =
        read(
            """
        PluginName=Docker image="a b" Token=old
        proctracktype=Proctrack/Docker PrologPlugins=b,a
        PluginName=proctrack/docker token=secret
        PluginName=idle x=1
        """);

    assertThat(conf.plugins("ProctrackType"))
        .singleElement()
        .satisfies(
            docker -> {
              assertThat(docker.name()).isEqualTo("docker");
              assertThat(docker.settings()).hasToString("{image=a b, Token=secret}");
              assertThat(docker.place()).endsWith("slurm.conf:2: proctracktype");
            });
    assertThat(conf.processTracking()).isEmpty();
    assertThat(conf.plugins("PrologPlugins")).map(PluginChoice::name).containsExactly("b", "a");
    assertThat(conf.settings()).containsEntry("ProctrackType", "proctrack/docker");
    assertThat(conf.settings().toString()).doesNotContain("secret");
    assertThat(conf.warnings()).containsExactly("these keys have no effect here: PluginName=idle");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      TransportPlugin=a,b                                   | is not the name of one plugin
      PrologPlugins=/etc/prolog                             | is not a plugin's name
      PluginName= x=1                                       | PluginName needs a name
      StateStorePlugin=a StateStoreURL=jdbc:postgresql:b    | or StateStoreURL, not both
      PowerSavePlugin=a SuspendProgram=/b ResumeProgram=/c  | or ResumeProgram, not both
      """)
  void aBadLineIsRefused(String line, String cause) {
    assertThatThrownBy(() -> read(line)).hasMessageContainingAll("slurm.conf:1: ", cause);
  }

  private SlurmConf read(String text) throws IOException {
    return SlurmConf.read(Files.writeString(directory.resolve("slurm.conf"), text));
  }
}
