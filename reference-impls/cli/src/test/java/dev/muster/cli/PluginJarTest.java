package dev.muster.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.cli.Muster.Result;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.spi.ToolProvider;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The command with a jar in MUSTER_PLUGINS that is not on its class path. */
@Tag("slow")
class PluginJarTest {
  private static final String SITE =
      """
      NodeName=n1 State=CLOUD
      ProctrackType=proctrack/pretend NodeFeaturesPlugins=node_features/modes
      PowerSavePlugin=cloud AdmissionPlugins=gate TaskSetupPlugins=Greet
      PrologPlugins=audit EpilogPlugins=audit
      PluginName=greet Word="hello there"
      """;
  private static final String POLICY = "SchedulerPolicy=newest\nPluginName=newest word=first\n";
  private static final List<String> ONE_JOB =
      List.of(
          "resumed n1",
          "applied turbo",
          "PROLOG on n1",
          "started admitted hello there",
          "EPILOG on n1",
          "closed after 2");

  @TempDir private static Path jars;
  @TempDir private Path work;

  @BeforeAll
  static void buildTheJar(@TempDir Path classes) throws IOException {
    Path source =
        Muster.ROOT.resolve("reference-impls/cli/src/test/resources/plugin-jar/Site.java");
    tool(
        "javac",
        "-proc:none",
        "-cp",
        System.getProperty("java.class.path"),
        "-d",
        "" + classes,
        "" + source);
    Files.write(
        Files.createDirectories(classes.resolve("META-INF/services"))
            .resolve("dev.muster.api.spi.Plugin"),
        Stream.of("Newest Gate Greet Audit Modes Cloud Pretend Memory Udp Drill".split(" ", -1))
            .map("site.Site$"::concat)
            .toList());
    tool("jar", "cf", "" + jars.resolve("site.jar"), "-C", "" + classes, ".");
  }

  @Test
  void runUsesThePluginsThatTheConfigurationNames() throws Exception {
    Files.writeString(work.resolve("slurm.conf"), SITE + POLICY + "Prolog=prolog");
    Muster.script(work.resolve("prolog"), "#!/bin/sh\necho script >>'" + work + "/notes'\n");

    Result result = shell("\"$@\" run --config slurm.conf -C turbo --wrap false");

    assertThat(result).isEqualTo(new Result(0, "", ""));
    assertThat(notes())
        .containsSubsequence(ONE_JOB)
        .containsSequence("PROLOG on n1", "script")
        .contains("ranked first");
  }

  @Test
  void daemonsUseThemAndTakeANewPolicyWhileTheyRun() throws Exception {
    Files.writeString(
        work.resolve("slurm.conf"),
        SITE + "StateStorePlugin=memory TransportPlugin=udp RetryInterval=1\n");
    Files.writeString(work.resolve("policy"), POLICY);

    Result result =
        shell(
            """
            "$@" up cluster --config slurm.conf && cat policy >>cluster/muster.conf &&
              "$@" reconfigure --dir cluster && "$@" submit --dir cluster --wait -C turbo --wrap false
            status=$?; "$@" down cluster && exit $status
            """);

    assertThat(result.status()).as("%s", result).isZero();
    assertThat(notes())
        .containsSubsequence(ONE_JOB)
        .contains(
            "ranked first", "stored", "opened CONTROLLER", "opened NODE", "opened ADMINISTRATOR");
  }

  @Test
  void anAgentKeepsThePluginsThatAReconfigurationLeavesAsTheyWere() throws Exception {
    Files.writeString(work.resolve("slurm.conf"), SITE.replace(" State=CLOUD", ""));

    Result result =
        shell(
            """
            job() { "$@" submit --dir cluster --wait --wrap false; }
            "$@" up cluster --config slurm.conf && job "$@" &&
              sed -i 's/hello there/goodbye/' cluster/muster.conf &&
              "$@" reconfigure --dir cluster && job "$@"
            status=$?; "$@" down cluster && exit $status
            """);

    assertThat(result.status()).as("%s", result).isZero();
    assertThat(notes())
        .containsSubsequence(
            "started admitted hello there", "started admitted goodbye", "closed after 4");
  }

  @Test
  void afterAFaultDaemonsStartAgainAndTheirJobRunsOn() throws Exception {
    Files.writeString(
        work.resolve("slurm.conf"), "NodeName=n1 CPUs=2\nTransitionCheckPlugin=drill");
    Muster.script(
        work.resolve("job"),
        """
        #!/bin/sh
        srun sh -c 'echo before; touch began; until [ -e go ]; do sleep 0.1; done; echo after'
        """);

    Result result =
        shell(
            """
            short() { "$@" submit --dir cluster --wait -o /dev/null --wrap true >/dev/null; }
            "$@" up cluster --config slurm.conf || exit
            "$@" submit --dir cluster --wait -o out job >/dev/null & long=$!
            until [ -e began ] || ! kill -0 $long; do sleep 0.1; done
            # A task may run before its agent hears of the start, so one job goes by unharmed.
            short "$@" && touch break-JobStatus.Running break-RunStatus.Running && short "$@" &&
              touch go && wait $long
            status=$?; touch go; cat $(find cluster -name '*.log') >logs
            "$@" down cluster && exit $status
            """);

    assertThat(result.status()).as("%s", result).isZero();
    assertThat(work.resolve("out")).hasContent("before\nafter\n");
    assertThat(Files.readString(work.resolve("logs")))
        .contains(
            "The controller met a fault in Muster at job 3, and starts again from its store",
            "The agent of n1 met a fault in Muster at job 3, and starts again from its store")
        .doesNotContain("requeued");
  }

  @Test
  void afterAFaultADaemonThatCannotStartAgainExitsWithAnError() throws Exception {
    Files.writeString(
        work.resolve("slurm.conf"),
        "NodeName=n1\nTransitionCheckPlugin=drill StateStorePlugin=memory");

    Result result =
        shell(
            """
            "$@" up cluster --config slurm.conf && "$@" down cluster || exit 9
            touch break-JobStatus.Blocked
            "$@" controller --dir cluster 2>log & controller=$!
            until grep -q Leading log || ! kill -0 $controller; do sleep 0.1; done
            "$@" submit --dir cluster --hold --wrap true & client=$!
            wait $controller; status=$?; kill $client; wait; cat log >&2; exit $status
            """);

    assertThat(result.status()).as("%s", result).isEqualTo(1);
    assertThat(result.err()).contains("muster: error: The controller met a fault in Muster");
  }

  @Test
  void checkJudgesAJobWithThePlugins() throws Exception {
    Files.writeString(work.resolve("slurm.conf"), SITE + POLICY);

    Result result =
        shell(
            """
        "$@" check --config slurm.conf --json -C turbo --wrap true &&
          "$@" check --config slurm.conf -J bad --wrap true
        """);

    assertThat(TestCluster.parse(result.out()).get("eligible_nodes")).hasToString("[\"n1\"]");
    assertThat(result.err()).isEqualTo("muster: error: the job is refused: no bad jobs\n");
    assertThat(result.status()).isEqualTo(2);
  }

  @Test
  void replayTakesAPolicyByName() throws Exception {
    String rest = " 1 -1 -1 1 100 -1 1 1 1 1 1 1 -1 -1";
    Files.write(
        work.resolve("t.swf"),
        List.of(
            "; MaxProcs: 1",
            "1 0 0 100" + rest,
            "2 1 0 100" + rest,
            "3 2 0 10" + rest.replace("100", "50")));

    Result result = shell("\"$@\" replay t.swf --json --policy newest,fcfs --set newest.word=x");

    assertThat(result.err()).isEmpty();
    assertThat(TestCluster.parse(result.out()).findValuesAsText("max_wait"))
        .containsExactly("109", "198");
  }

  @Test
  void aMistakeIsRefusedWithItsPlace() throws Exception {
    Files.writeString(work.resolve("name"), "NodeName=n1\nProctrackType=proctrack/dokcer");
    Files.writeString(work.resolve("value"), "NodeName=n1\nSchedulerPolicy=newest");

    Result result =
        shell(
            """
        "$@" run --config name --wrap true; echo $?
        "$@" up cluster --config value; echo $?
        MUSTER_PLUGINS=gone "$@" check --wrap true; echo $?
        """);

    assertThat(result.out()).isEqualTo("2\n2\n2\n");
    assertThat(result.err().lines())
        .satisfiesExactly(
            line ->
                assertThat(line)
                    .endsWith(
                        "name:2: ProctrackType: there is no tracker \"dokcer\", only cgroup, pgid, linuxproc, pretend"),
            line ->
                assertThat(line)
                    .endsWith(
                        "value:2: SchedulerPolicy: plugin newest: the setting word is missing"),
            line -> assertThat(line).contains("MUSTER_PLUGINS: ").endsWith("gone does not exist"));
  }

  /** The directory's name is relative, though daemons work elsewhere. */
  private Result shell(String commands) throws Exception {
    Files.copy(
        jars.resolve("site.jar"), Files.createDirectory(work.resolve("jars")).resolve("site.jar"));
    return Muster.runFromShell(work, "export MUSTER_PLUGINS=jars NOTES=$PWD/notes\n" + commands);
  }

  private List<String> notes() throws IOException {
    return Files.readAllLines(work.resolve("notes"));
  }

  private static void tool(String name, String... arguments) {
    assertThat(ToolProvider.findFirst(name).orElseThrow().run(System.out, System.err, arguments))
        .isZero();
  }
}
