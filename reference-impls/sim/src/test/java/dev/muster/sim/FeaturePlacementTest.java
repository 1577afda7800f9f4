package dev.muster.sim;

import static dev.muster.api.JobState.CONFIGURING;
import static dev.muster.api.JobState.PENDING;
import static dev.muster.api.JobState.RUNNING;
import static dev.muster.api.SchedulerException.Code.UNSATISFIABLE;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.Job;
import dev.muster.api.JobInfo;
import dev.muster.api.JobSpec;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Which nodes a job gets when its constraint names features that can be changed. */
class FeaturePlacementTest extends NodeStory {
  @BeforeEach
  void offerFeatures() {
    offerDriversAndMig();
  }

  @Test
  void aNodeShowsWhatItCouldHaveApartFromWhatItHas() {
    rules.offer("debug", "node2");
    startsWith("node1", "driver=470");
    parts.nodes("node[1-2]", node -> node.features("ib"));
    start();

    assertThat(node("node1").features())
        .containsExactlyInAnyOrder("ib", "driver=450", "driver=470", "mig=on", "mig=off");
    assertThat(node("node2").features()).contains("debug");
    assertThat(node("node1").activeFeatures()).containsExactlyInAnyOrder("ib", "driver=470");
    assertThat(running(endless().constraint("debug")).nodes()).containsExactly("node2");
  }

  @Test
  void nodesWhereTheFeatureIsActiveComeFirstAndOnlyTheRestAreChanged() {
    startsWith("node3", "driver=450");
    start("node[1-3]", 1);

    assertThat(end(submit(sleep(1).constraint("driver=450"))).nodes()).containsExactly("node3");
    assertThat(applied).isEmpty();

    assertThat(running(endless().nodes(2).constraint("driver=450")).nodes())
        .containsExactly("node1", "node3");
    assertThat(applied).containsExactly("node1 driver=450");
  }

  @Test
  void aBusyNodeIsNotChangedUntilItsLastJobHasGone() {
    start("node1", 2);
    submit(sleep(100));
    Job job = submit(endless().constraint("driver=450"));
    advance(ofSeconds(99));
    assertThat(state(job)).isEqualTo(PENDING);
    assertThat(applied).isEmpty();

    await(job.started());
    assertNow(ofSeconds(100).plus(SWAP).plus(BOOT));
  }

  @Test
  void aJobJoinsANodeThatIsAlreadyChangingToWhatItNeeds() {
    start("node[1-2]", 2);
    Job first = submit(endless().constraint("driver=450"));
    advance(ofSeconds(30));
    Job second = submit(endless().constraint("driver=450"));
    assertThat(state(second)).isEqualTo(CONFIGURING);

    assertThat(await(second.started()).nodes()).containsExactly("node1");
    assertNow(SWAP.plus(BOOT));
    assertThat(state(first)).isEqualTo(RUNNING);
    assertThat(applied).containsExactly("node1 driver=450");
  }

  @Test
  void aJobJoinsAChangeWhoseOwnJobWasCancelled() {
    start("node[1-2]", 1);
    Job first = submit(endless().constraint("driver=450"));
    advance(ofSeconds(30));
    cancel(first);

    assertThat(running(endless().constraint("driver=450")).nodes()).containsExactly("node1");
    assertThat(applied).containsExactly("node1 driver=450");
  }

  @Test
  void aJobThatNeedsSomethingElseDoesNotJoinAChangingNode() {
    start("node[1-3]", 4);
    submit(endless().constraint("driver=450"));
    advance(ofSeconds(30));

    assertThat(info(submit(endless())).nodes()).containsExactly("node2");
    assertThat(info(submit(endless().constraint("driver=470"))).nodes()).containsExactly("node3");
  }

  @ParameterizedTest
  @CsvSource({
    "driver=450&mig=on, 'driver=450,mig=on'",
    "ib&driver=450, driver=450",
    "driver=450|driver=470, driver=450",
    "[driver=470|driver=450], driver=470",
    "(eth&driver=450)|(ib&driver=470), driver=470",
    "(driver=450|driver=470)&mig=off, 'driver=450,mig=off'",
    "ib*2&driver=450, driver=450",
  })
  void everyNodeTakesOnTheFirstAlternativeThatItCan(String constraint, String taken) {
    parts
        .nodes("node[1-2]", node -> node.features("ib"))
        .nodes("other", node -> node.features("eth"));
    start();

    JobInfo job = running(endless().nodes(2).constraint(constraint));

    assertThat(job.nodes()).containsExactly("node1", "node2");
    for (String name : job.nodes()) {
      assertThat(node(name).activeFeatures())
          .containsExactlyInAnyOrder(("ib," + taken).split(",", -1));
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"driver=450|driver=470", "[driver=450|driver=470]"})
  void anAlternativeThatIsActiveBeatsAnEarlierOneThatIsNot(String constraint) {
    startsWith("node[2-3]", "driver=470");
    start("node[1-3]", 1);

    assertThat(running(endless().nodes(2).constraint(constraint)).nodes())
        .containsExactly("node2", "node3");
    assertThat(applied).isEmpty();
  }

  @Test
  void anAlternativeThatIsOnItsWayBeatsAnEarlierOneThatTakesAnotherChange() {
    start("node[1-2]", 2);
    submit(endless().constraint("driver=470"));

    assertThat(running(endless().constraint("driver=450|driver=470")).nodes())
        .containsExactly("node1");
    assertThat(applied).containsExactly("node1 driver=470");
  }

  @Test
  void theAlternativeThatChangesTheFewestNodesIsTaken() {
    startsWith("node[2-3]", "driver=470");
    start("node[1-3]", 1);

    running(endless().nodes(3).constraint("driver=450|driver=470"));

    assertThat(applied).containsExactly("node1 driver=470");
  }

  @Test
  void aJobsNodesAllFollowTheSameAlternative() {
    startsWith("node1", "driver=450");
    startsWith("node2", "driver=470");
    start("node[1-2]", 1);

    running(endless().nodes(2).constraint("driver=450|driver=470"));

    assertThat(applied).containsExactly("node2 driver=450");
    assertThat(node("node2").activeFeatures()).containsExactly("driver=450");
  }

  @ParameterizedTest
  @CsvSource({
    "driver=450&driver=470, driver=450 and driver=470 are mutually exclusive",
    "driver=450*1, counts nodes with a changeable feature",
    "[driver=450*1&mig=on*1], counts nodes with a changeable feature",
    "driver=999, none has the feature driver=999",
  })
  void aConstraintThatNoChangeCouldMeetIsRefused(String constraint, String reason) {
    start("node[1-2]", 1);

    assertRefused(
            scheduler.submit(endless().nodes(2).constraint(constraint).build()), UNSATISFIABLE)
        .withMessageContaining(reason);
  }

  @Test
  void onlyAllowedUsersCauseAChangeButAnyoneMayUseItsResult() {
    rules.allowUsers("operator");
    start("node[1-2]", 2);
    JobSpec.Builder guest = endless().user("guest").constraint("driver=450");
    assertRefused(scheduler.submit(guest.build()), UNSATISFIABLE)
        .withMessageContaining("user guest may use only features that are active");

    running(endless().user("operator").constraint("driver=450"));
    assertThat(running(guest).nodes()).containsExactly("node1");

    Job waiting = submit(guest);
    advance(ofMinutes(30));
    assertThat(state(waiting)).isEqualTo(PENDING);
    assertThat(applied).containsExactly("node1 driver=450");
  }

  @Test
  void aNodeWithNoRebootHookTakesOnOnlyRebootlessFeatures() {
    withoutRebootHook();
    start("node1", 1);

    assertRefused(scheduler.submit(endless().constraint("driver=450").build()), UNSATISFIABLE)
        .withMessageContaining("no reboot hook");
    assertThat(running(endless().constraint("mig=on")).state()).isEqualTo(RUNNING);
  }
}
