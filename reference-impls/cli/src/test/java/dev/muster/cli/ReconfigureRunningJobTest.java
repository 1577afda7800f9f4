package dev.muster.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.Job;
import dev.muster.api.JobState;
import dev.muster.cli.Muster.Result;
import dev.muster.cli.Story.Outcome;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/**
 * A reconfiguration takes effect, and disturbs no running job, whichever kind of key it changes.
 */
@Tag("slow")
@OnPresets(Preset.DAEMONS)
class ReconfigureRunningJobTest extends SiteStories {
  private static final String NODES = "NodeName=n[1-2] CPUs=4\n";

  private Gate input;
  private Gate steps;
  private int changes;

  @Test
  void anSrunKeepsItsInputAndOutputAndItsJobStartsMoreSteps() throws Exception {
    story.configure(NODES).discardCluster();
    input = gate();
    steps = gate();
    story.write(
        "job.sh",
        """
        #!/bin/sh
        export SLURM_OVERLAP=1
        cat %s | srun sh -c 'while read -r n; do echo read $SLURMD_NODENAME $n.; done' >>log &
        while read -r n; do srun sh -c "echo ran \\$SLURMD_NODENAME $n." >>log </dev/null; done <%s
        wait $!
        """
            .formatted(input.path(), steps.path()));
    Job job = story.submit("-N2", "job.sh");
    awaitSignsOfLife();

    change(
        NODES + "Prolog=prolog Epilog=hook UnkillableStepProgram=hook RebootProgram=hook",
        Map.of("prolog", scriptText("log prolog $N"), "hook", scriptText("log hook $N")));
    assertThat(outcome("-wn1", "--wrap=true")).isEqualTo(JobState.COMPLETED);
    assertThat(log()).containsSubsequence("prolog n1", "hook n1");

    change(NODES + "HealthCheckProgram=sick", Map.of("sick", scriptText("[ $N = n1 ]")));
    assertThat(node("n2").holds()).hasSize(1);

    change(
        NODES + "ClusterName=other TaskProlog=export",
        Map.of("export", scriptText("echo export WORD=set")));
    assertThat(node("n2").holds()).isEmpty();
    assertThat(story.run("--wrap=echo $WORD $SLURM_CLUSTER_NAME").out()).isEqualTo("set other\n");

    change(NODES + "ProctrackType=proctrack/pgid", Map.of());
    assertThat(node("n1").caveats()).anyMatch(line -> line.contains("pgid tracker was chosen"));
    change(NODES, Map.of("cgroup.conf", "ConstrainCores=no\nConstrainRAMSpace=no\n"));
    assertThat(node("n1").caveats()).noneMatch(line -> line.contains("pgid tracker was chosen"));

    // These two start the controller afresh.
    change(
        NODES + "NodeFeaturesPlugins=node_features/helpers",
        Map.of(
            "helper",
            scriptText("echo fast"),
            "helpers.conf",
            "Feature=fast,slow Helper=helper Flags=rebootless\n"));
    assertThat(node("n1").activeFeatures()).containsExactly("fast");
    change(NODES + "NodeFeaturesPlugins= MaxNodeCount=10", Map.of());
    assertThat(node("n1").activeFeatures()).isEmpty();

    change(
        """
        NodeName=n[1-3] CPUs=2 Features=new Gres=gpu:1
        TreeWidth=2 SlurmdTimeout=30 StreamWindow=65536 KillWait=1 PrologFlags=Contain
        SchedulerPolicy=fcfs Licenses=matlab:1 PrivateData=jobs
        SuspendProgram=hook ResumeProgram=hook SuspendTime=3600
        PartitionName=short Nodes=n3 MaxTime=1
        """,
        Map.of());
    change("NodeName=n1 CPUs=2\n", Map.of());

    input.file().close();
    steps.file().close();
    Outcome end = story.finish(job);
    assertThat(end.result()).as(end.toString()).isEqualTo(new Result(0, "", ""));
    assertThat(end.record().get("restarts").intValue()).isZero();
    assertThat(log().stream().filter(line -> line.startsWith("r")))
        .doesNotHaveDuplicates()
        .hasSize(4 * changes);
  }

  private void change(String conf, Map<String, String> files) throws Exception {
    story.reconfigure(conf + "\n", files);
    awaitSignsOfLife();
  }

  private void awaitSignsOfLife() throws Exception {
    changes++;
    input.file().write((changes + "\n").getBytes(UTF_8));
    steps.file().write((changes + "\n").getBytes(UTF_8));
    for (String sign : List.of("read n1 ", "read n2 ", "ran n1 ", "ran n2 ")) {
      awaitLog(sign + changes + ".");
    }
  }
}
