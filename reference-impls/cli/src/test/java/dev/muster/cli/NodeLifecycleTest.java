package dev.muster.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.JobState;
import dev.muster.api.NodeInfo;
import dev.muster.api.NodePhase;
import dev.muster.api.NodeState;
import dev.muster.api.RebootSpec;
import dev.muster.cli.Story.Outcome;
import org.junit.jupiter.api.Test;

/** Reboots and power saving, on nodes that share one machine. */
@OnPresets(Preset.EMBEDDED)
class NodeLifecycleTest extends SiteStories {
  private void powerSaving(String nodes, String whenSuspended, String whenResumed) {
    script("suspend", "log suspend $# \"$1\"; " + whenSuspended);
    script("resume", "log resume $# \"$1\"; " + whenResumed);
    // A node counts as off only after this time, within which a daemon must also have been killed.
    int seconds = story.preset() == Preset.EMBEDDED ? 1 : 15;
    story.configure(
        WITHOUT_TIMERS
            + nodes
            + "\nSuspendProgram=suspend ResumeProgram=resume SuspendTimeout="
            + seconds);
  }

  @Test
  void withNoProgramARebootIsOnlyANewBootId() throws Exception {
    NodeInfo other = node("node2");
    for (int i = 0; i < 3; i++) {
      NodeInfo before = node("node1");
      scheduler().reboot("node1", RebootSpec.whenIdle()).get();
      awaitReboot(before);
    }
    assertThat(outcome("-N2", "--wrap=srun true")).isEqualTo(JobState.COMPLETED);
    assertThat(node("node2").bootId()).isEqualTo(other.bootId());
  }

  @Test
  void theRebootProgramGetsItsOwnArgumentsAndThenTheFeatures() throws Exception {
    script("helper", "[ $# = 0 ] || echo $1 >> set; cat set 2>/dev/null; true");
    script("boot-node", "IFS='|'; log \"$*\"");
    story.configure("NodeName=node1\nRebootProgram=\"boot-node -r now\"");
    story.siteFile("helpers.conf", "Feature=a,b Helper=helper");
    assertThat(outcome("-Ca&b", "--wrap=true")).isEqualTo(JobState.COMPLETED);
    NodeInfo before = node("node1");
    scheduler().reboot("node1", RebootSpec.whenIdle()).get();
    awaitReboot(before);

    assertThat(log()).containsExactly("-r|now|a,b", "-r|now");
  }

  @Test
  void aRebootProgramThatFailsLeavesTheOldBootDrained() throws Exception {
    script("boot-node", "echo no BMC; exit 2");
    story.configure("NodeName=node1\nRebootProgram=boot-node");
    NodeInfo before = node("node1");
    scheduler().reboot("node1", RebootSpec.whenIdle()).get();

    NodeInfo after = awaitDrained("node1");
    assertThat(after.reason().orElseThrow()).endsWith("exit code 2: no BMC");
    assertThat(after.bootId()).isEqualTo(before.bootId());
  }

  @Test
  void suspendedNodesComeBackForAJobWithANewBootId() throws Exception {
    powerSaving("NodeName=node[1-2]", "", "");
    NodeInfo before = node("node2");
    scheduler().powerDown("node2").get();
    awaitNode("node2", node -> node.phase() == NodePhase.POWERED_DOWN);

    assertThat(outcome("-N2", "--wrap=true")).isEqualTo(JobState.COMPLETED);
    assertThat(node("node2").bootId()).isNotEqualTo(before.bootId());
    assertThat(log()).containsExactly("suspend 1 node2", "resume 1 node2");
  }

  @Test
  void aSuspendProgramThatFailsLeavesTheNodeOnAndDrained() throws Exception {
    powerSaving("NodeName=node1", "echo busy; exit 1", "");
    scheduler().powerDown("node1").get();

    assertThat(awaitDrained("node1").reason().orElseThrow()).endsWith("exit code 1: busy");
  }

  @Test
  void cloudNodesHaveNoAgentUntilAJobNeedsThem() throws Exception {
    powerSaving("NodeName=c[1-3] State=CLOUD", "", "");
    Outcome job = story.run("-N2", "--wrap=srun printenv SLURMD_NODENAME");

    assertThat(job.out().lines()).containsExactlyInAnyOrder("c1", "c2");
    assertThat(log()).containsExactly("resume 1 c[1-2]");
    assertThat(node("c3").bootId()).isEmpty();
  }

  @Test
  void aResumeProgramThatFailsIsTheReasonAndTheJobRunsElsewhere() throws Exception {
    powerSaving(
        "NodeName=c[1-2] State=CLOUD", "", "[ $1 = c2 ] || { echo 'no capacity'; exit 4; }");
    Outcome job = story.run("--wrap=printenv SLURMD_NODENAME SLURM_RESTART_COUNT");

    assertThat(job.out()).isEqualTo("c2\n1\n");
    assertThat(node("c1").state()).isEqualTo(NodeState.DOWN);
    assertThat(node("c1").reason().orElseThrow())
        .endsWith("/resume ended with exit code 4: no capacity");
  }

  @Test
  void withoutPowerProgramsEveryNodeIsOn() throws Exception {
    story.configure("NodeName=c1 State=CLOUD\nSuspendTime=600");
    assertThat(outcome("--wrap=true")).isEqualTo(JobState.COMPLETED);
  }
}
