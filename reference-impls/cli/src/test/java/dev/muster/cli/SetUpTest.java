package dev.muster.cli;

import static dev.muster.cli.TestCluster.execute;
import static dev.muster.cli.TestCluster.succeed;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.cli.Muster.Result;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What the commands for daemons do, or refuse, before any daemon runs. */
class SetUpTest {
  @TempDir Path home;

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          NodeName=n1 CPUz=2               | did you mean CPUs?
          KillWait=3                       | no NodeName line
          NodeName=controller              | no node can be named controller
          NodeName=n[1-1001]               | a limit of 1000 nodes
          Prolog=../outside NodeName=n1    | give its absolute path
          Prolog=keys NodeName=n1          | give its absolute path
          """)
  void upRefusesABadConfigurationAndCopiesNothing(String line, String cause) throws IOException {
    Path site = Files.createDirectory(home.resolve("site"));
    Files.writeString(site.resolve("slurm.conf"), line);
    Files.createFile(site.resolve("keys"));
    Files.createFile(home.resolve("outside"));

    Result result = execute("up", home + "/deep/cluster", "--config", site + "/slurm.conf");
    assertThat(result.status()).isEqualTo(2);
    assertThat(result.err()).contains(cause).hasLineCount(1);
    assertThat(home.resolve("deep/cluster/muster.conf")).doesNotExist();
  }

  @ParameterizedTest
  @ValueSource(strings = {"controller", "agent"})
  void noDaemonStartsOnRefusedKeysAndEachIsNamed(String daemon) throws Exception {
    TestCluster cluster = new TestCluster(home);
    cluster.configure("UsePAM=1\nNodeName=n1\nPartitionName=p AllocNodes=login");

    Result result = Muster.run(home, cluster.words(daemon, "--name=n1"));
    assertThat(result.status()).isEqualTo(2);
    assertThat(result.err())
        .contains(":1: \"UsePAM=1\" is refused", ":3: \"AllocNodes=login\" is refused")
        .hasLineCount(2);
  }

  @ParameterizedTest
  @CsvSource({"agent, 127.0.0.1:7000", "agent, 7000", "controller, [::1]:7000"})
  void aPortIsRefusedWhereOnlyAHostIsTaken(String daemon, String address) throws Exception {
    TestCluster cluster = new TestCluster(home);
    cluster.configure("SlurmctldHost=n1(127.0.0.1)\nNodeName=n1 NodeAddr=127.0.0.1");

    Result result = Muster.run(home, cluster.words(daemon, "--name=n1", "--listen", address));
    assertThat(result.status()).isEqualTo(2);
    assertThat(result.err()).contains("--listen: ", address, "is not a host alone");
  }

  @Test
  void upAndDownLeaveARealHostsDirectoryAlone() throws IOException {
    new TestCluster(home).configure("NodeName=n1");
    succeed("cert", "init", "--dir", home.toString());

    assertThat(execute("up", home.toString()).status()).isEqualTo(2);
    assertThat(execute("down", home.toString()).status()).isEqualTo(2);
    assertThat(home.resolve("ports")).doesNotExist();
  }

  @Test
  void certIssuesWhatIsMissingAndOverwritesOnlyWhenTold() throws IOException {
    TestCluster cluster = new TestCluster(home);
    String directory = "--dir=" + home;
    assertThat(execute("cert", "user", "ann", directory).err()).contains("muster cert init");
    cluster.configure("NodeName=n1");
    assertThat(succeed("cert", "init", directory)).hasLineCount(3);
    cluster.configure("NodeName=n[1-2]");
    assertThat(succeed("cert", "init", directory)).isEqualTo(home + "/keys/nodes/n2.pem");

    String key = succeed("cert", "user", "ann", directory);
    assertThat(execute("cert", "admin", "ann", directory).status()).isEqualTo(2);
    assertThat(succeed("cert", "show", key)).containsPattern("USER +ann");
    succeed("cert", "admin", "ann", directory, "--replace", "--valid=1d");
    Instant expiry =
        Instant.parse(succeed("cert", "show", key).replaceFirst("(?s).*ADMINISTRATOR +ann +", ""));
    assertThat(Duration.between(Instant.now(), expiry).toHours()).isBetween(23L, 24L);
    assertThat(execute("cert", "user", "../ann", directory).status()).isEqualTo(2);
    assertThat(execute("cert", "user", "root", directory).err()).contains("cert admin root");
    assertThat(home.resolve("keys/users/root.pem")).doesNotExist();
    assertThat(cluster.run("nodes", "--credentials", home + "/keys/nodes/n1.pem").err())
        .contains("is a daemon's key");
  }

  @Test
  void keysThatAreIssuedOrRenewedTogetherExpireOnDifferentDays() throws IOException {
    new TestCluster(home).configure("NodeName=n[1-3]");
    String directory = "--dir=" + home;

    assertThat(daysLeft(succeed("cert", "init", directory)))
        .containsExactly("ADMINISTRATOR 730", "NODE 775", "NODE 820", "NODE 865", "CONTROLLER 910");
    assertThat(daysLeft(succeed("cert", "node", "n[1-3]", "--replace", directory)))
        .containsExactly("NODE 730", "NODE 820", "NODE 910");
  }

  private static List<String> daysLeft(String files) {
    Instant earlier = Instant.now().minus(Duration.ofHours(1));
    return succeed(
            Stream.concat(Stream.of("cert", "show"), files.lines().sorted()).toArray(String[]::new))
        .lines()
        .skip(1)
        .map(line -> line.split(" +", -1))
        .map(
            row ->
                row[0]
                    + " "
                    + Duration.between(earlier, Instant.parse(row[row.length - 1])).toDays())
        .toList();
  }

  @Test
  void everyCommandHasExamplesAndIsCompleted() throws Exception {
    Set<String> commands = new TreeSet<>(Main.commandLine("").getSubcommands().keySet());
    commands.remove("help");
    assertThat(commands)
        .contains("up", "alloc", "reconfigure")
        .allSatisfy(command -> assertThat(succeed(command, "--help")).contains("Examples:"));

    Files.writeString(home.resolve("completion"), succeed("completion"));
    String script =
        """
        . ./completion
        try() { COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)) COMP_LINE="$*"; _complete_muster 2>/dev/null; echo "${COMPREPLY[@]}"; }
        try muster reco; try muster reboot --as
        """;
    assertThat(Muster.runFromShell(home, script).out()).isEqualTo("reconfigure\n--asap\n");
  }
}
