package dev.muster.cli;

import static dev.muster.cli.TestCluster.succeed;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.cli.Muster.Result;
import java.util.List;
import org.junit.jupiter.api.Test;

/** The commands of a user on a cluster that hides all that it can. */
@OnPresets(Preset.DAEMONS)
class PrivateDataTest {
  Story story;

  @Test
  void aUserSeesAndControlsTheirOwnJobsAndNothingElse() throws Exception {
    story.configure("NodeName=node1 CPUs=1\nPrivateData=jobs,nodes,events,reservations,usage\n");
    TestCluster cluster = story.daemons();
    String ann =
        "--credentials=" + succeed("cert", "user", "ann", "--dir", story.site().toString());
    String own = cluster.ok("submit", ann, "--hold", "-J", "mine", "--wrap", "true");
    String other = cluster.ok("submit", "--hold", "-J", "merger", "--wrap", "true");

    assertThat(cluster.ok("queue")).contains("mine", "merger");
    assertThat(cluster.ok("queue", ann)).contains("mine").doesNotContain("merger");
    assertThat(cluster.ok("events", ann).lines())
        .singleElement()
        .asString()
        .contains("job " + own + " PENDING");
    assertThat(cluster.json("shares", ann).findValuesAsText("user")).containsExactly("ann");
    for (Result refused :
        List.of(
            cluster.run("why", ann, other),
            cluster.run("acct", ann, other),
            cluster.run("nodes", ann),
            cluster.run("why", ann, "node1"))) {
      assertThat(refused.status()).isEqualTo(1);
      assertThat(refused.err()).contains("user ann may not see", "PrivateData");
    }
    cluster.ok("cancel", ann, own);
    cluster.ok("cancel", other);
  }
}
