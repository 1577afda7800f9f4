package dev.muster.sim;

import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.JobInfo;
import dev.muster.api.JobSpec;
import dev.muster.api.NodeSpec;
import dev.muster.api.Quota;
import dev.muster.api.Resource;
import dev.muster.api.Wait;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Jobs whose first fit would exceed a quota, although they ask for no more than it allows. */
class QuotaFitTest extends QueueStory {
  @BeforeEach
  void unlikeNodes() {
    parts.nodes(
        "big",
        node -> node.cpus(8).resource(Resource.gpus("a100", 2)).resource(Resource.gpus("t4", 1)));
    scheduling.user("ann", Quota.unlimited().maxCpus(2));
    scheduling.user("bob", Quota.unlimited().maxResource(Resource.gpus("a100", 0)));
    scheduling.user("cy", Quota.unlimited().maxResource(Resource.gpus("a100", 1)));
    start("small[1-2]", 2);
  }

  private JobInfo started(JobSpec.Builder spec) {
    return await(submit(spec).started());
  }

  @Test
  void anExclusiveJobGetsANodeThatItsQuotaAllows() {
    assertThat(started(endless().user("ann").exclusive(true)).nodes()).containsExactly("small1");
    assertThat(waitOf(submit(endless().user("ann").exclusive(true)), Wait.Kind.LIMIT).detail())
        .startsWith("user ann has 2 of at most 2 CPUs");
    assertUnsatisfiable(
        endless().user("ann").exclusive(true).requireNodes("big"),
        "with whole nodes, it needs 8 CPUs, and user ann may have 2");
  }

  @Test
  void aJobThatTakesAnyGpuGetsATypeThatItsQuotaAllows() {
    assertThat(started(endless().user("bob").resourcePerNode(Resource.gpus(1))).resources())
        .containsExactly(Resource.gpus("t4", 1));
    assertUnsatisfiable(
        endless().user("bob").resourcePerNode(Resource.gpus(2)), "user bob may have 0");
  }

  @Test
  void oneNodeMayTakeAllOfAQuotaThatIsTooSmallToDivide() {
    NodeSpec modest = NodeSpec.named("modest").cpus(8).resource(Resource.gpus("a100", 1)).build();
    await(scheduler.drain("small1", "test", "so that an even split finds one node too few"));
    await(scheduler.addNode(modest));
    clock.advance(ofSeconds(1));

    assertThat(started(endless().user("cy").nodes(2).exclusive(true)).nodes())
        .containsExactly("small2", "modest");
  }

  @Test
  void aRangeOfNodesShrinksToItsQuota() {
    assertThat(started(endless().user("ann").nodes(2, 3)).nodes()).hasSize(2);
  }
}
