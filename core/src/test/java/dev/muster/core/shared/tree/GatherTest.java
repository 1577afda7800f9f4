package dev.muster.core.shared.tree;

import static dev.muster.core.shared.tree.Links.CONTROLLER;
import static dev.muster.core.shared.tree.TestTree.KEY;
import static dev.muster.core.shared.tree.TestTree.tallyOf;
import static dev.muster.core.shared.tree.TestTree.totalOf;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.Arrays;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class GatherTest {
  @ParameterizedTest
  @CsvSource({"1,16,1", "8,16,8", "8,2,2", "1000,16,16", "1000,3,3", "5000,16,16", "100,0,100"})
  void aHealthyTreeTakesOneFrameEachWayPerNodeAndNoTimer(int size, int width, int children) {
    var tree = new TestTree(size, width);
    Gather gather = tree.launch();
    tree.ranks().forEach(tree::report);
    assertCountedOnce(tree, gather);
    assertThat(tree.timersFired).isZero();
    assertThat(tree.sent).hasSize(2 * size);
    assertThat(tree.count(m -> m.touches(CONTROLLER))).isEqualTo(2L * children);
  }

  @Test
  void aConfirmationForLeavesThatStraysToTheirRelayIsNotPassedOn() {
    var tree = new TestTree(6, 2);
    tree.launch();
    tree.report(1);
    tree.advance(50);
    byte[] forLeaves = tree.sent.get(tree.sent.size() - 1).frame();
    assertThat(tree.confirmations).containsExactly(0, 1, 0, 0, 0, 0);
    tree.sent.clear();
    tree.relay(0).onFrame(0, forLeaves);
    assertThat(tree.sent).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({"10", "10000"})
  void aRelayMergesForAStepThatItHasNotHeardOf(int orderBytes) {
    var tree = new TestTree(40, 3);
    tree.body = Arrays.copyOf(TestTree.BODY, orderBytes);
    tree.checksOrders = false;
    Gather gather = tree.launch();
    tree.restart(0, TestTree.EPOCH);
    tree.ranks().skip(1).forEach(tree::report);
    tree.advance(50);
    assertThat(gather.missing()).containsExactly(0);
    assertThat(IntStream.of(tree.confirmations).sum()).isEqualTo(39);
    assertThat(tree.count(m -> m.to() == CONTROLLER)).isEqualTo(3);

    tree.later(9_950, () -> tree.report(0));
    assertCountedOnce(tree, gather);
    assertThat(tree.gatherDoneAt).containsExactly(10_001L);
  }

  @ParameterizedTest
  @CsvSource({"40,3", "100,2", "700,5", "5000,16"})
  void everyRelayFindsItsPlaceInTheReportsOfThoseBelowIt(int size, int width) {
    var tree = new TestTree(size, width);
    Gather gather = tree.launch();
    int[] leaves = tree.ranks().filter(rank -> tree.positions[rank].size == 1).toArray();
    IntStream.of(leaves).forEach(tree::report);
    tree.advance(190);
    assertThat(gather.missing()).hasSize(size - leaves.length);
    assertThat(IntStream.of(tree.confirmations).sum()).isEqualTo(leaves.length);
    assertThat(tree.sent)
        .filteredOn(m -> m.type() == TreeFrames.REPORT)
        .allMatch(m -> m.to() == tree.positions[m.from()].parent);
  }

  @Test
  void nodesThatFinishFarApartAreConfirmedThroughTheTreeAndTheLastWaitsForNoTimer() {
    var tree = new TestTree(100, 2);
    Gather gather = tree.launch();
    tree.ranks().forEach(rank -> tree.later(rank * 1000L, () -> tree.report(rank)));
    assertCountedOnce(tree, gather);
    assertThat(tree.sent).filteredOn(m -> m.to() == CONTROLLER).allMatch(m -> m.from() % 50 == 0);
    assertThat(tree.gatherDoneAt).singleElement().matches(at -> at < 99_010);
  }

  @Test
  void aChainOfDeadRelaysCostsOneTimeout() {
    var tree = new TestTree(30, 2);
    Gather gather = tree.launch();
    tree.lose(m -> m.touches(0) || m.touches(1));
    gather.excuse(0);
    gather.excuse(1);
    tree.ranks().skip(2).forEach(tree::report);
    tree.settle();
    assertThat(gather.total()).isEqualTo(totalOf(tree.ranks().skip(2)));
    assertThat(tree.gatherDoneAt).containsExactly(200 + 3 * 20 + 1L);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void whicheverNodeIsCutOffForTenSecondsAllEndsSoonAfterItsReturn(boolean held) {
    for (int slow = 0; slow < 8; slow++) {
      int node = slow;
      var tree = new TestTree(8, 2);
      tree.network =
          m -> {
            long left = m.touches(node) ? 10_000 - tree.millis() : 0;
            return left <= 0 ? new long[] {1} : held ? new long[] {left} : new long[0];
          };
      tree.onOrder =
          rank -> {
            if (tree.deliveries[rank] == 1) {
              tree.report(rank);
            }
            return true;
          };
      Gather gather = tree.gather();
      tree.broadcast();
      tree.advance(500);
      assertThat(gather.missing()).containsExactly(slow);
      assertCountedOnce(tree, gather);
      assertThat(tree.millis()).isBetween(10_000L, 10_510L);
    }
  }

  @Test
  void aSupersetReplacesASubsetIsDroppedAndAPartialOverlapIsNotConfirmed() {
    var tree = new TestTree(20, 2);
    Gather gather = tree.gather();
    assertThat(isConfirmed(tree, 1, 3)).isTrue();
    assertThat(isConfirmed(tree, 4)).isTrue();
    assertThat(isConfirmed(tree, 0, 1, 3, 4, 6)).isTrue();
    assertThat(isConfirmed(tree, 3, 4)).isTrue();
    assertThat(isConfirmed(tree, 6, 7)).isFalse();
    assertThat(gather.missing()).contains(7);
    assertThat(gather.total()).isEqualTo(totalOf(IntStream.of(0, 1, 3, 4, 6)));
    assertThat(isConfirmed(tree, 7)).isTrue();
    assertThat(isConfirmed(tree, tree.ranks().toArray())).isTrue();
    assertThat(gather.total()).isEqualTo(totalOf(tree.ranks()));
    assertThat(tree.gatherDoneAt).hasSize(1);
  }

  @Test
  void anExcusedRankWhoseReportStillComesCountsOnce() {
    var tree = new TestTree(3, 16);
    Gather gather = tree.launch();
    tree.network = m -> new long[] {1, 2};
    tree.report(0);
    gather.excuse(0);
    tree.settle();
    gather.excuse(1);
    assertThat(gather.missing()).containsExactly(2);
    tree.report(2);
    tree.settle();
    tree.report(1);
    tree.settle();
    assertThat(gather.total()).isEqualTo(totalOf(IntStream.of(0, 2)));
    assertThat(tree.gatherDoneAt).hasSize(1);
  }

  @Test
  void reportsForACancelledStepAreConfirmedThroughTheTreeAndDropped() {
    var tree = new TestTree(50, 3);
    Gather gather = tree.launch();
    gather.cancel();
    tree.ranks().forEach(tree::report);
    tree.settle();
    assertThat(tree.confirmations).containsOnly(1);
    assertThat(tree.timersFired).isZero();
    assertThat(tree.gatherDoneAt).isEmpty();
    assertThat(gather.total()).isEqualTo(StepResult.ZERO);
  }

  @Test
  void hurryingSendsWhatIsHeldAndWhatComesLaterAtOnce() {
    var tree = new TestTree(6, 2);
    Gather gather = tree.launch();
    tree.report(0);
    tree.relay(0).hurry(KEY);
    tree.advance(1);
    assertThat(gather.missing()).doesNotContain(0);

    tree.report(1);
    tree.report(5);
    tree.relay(5).hurry(KEY);
    tree.advance(2);
    assertThat(gather.missing()).containsExactly(2, 3, 4);
    IntStream.of(gather.missing()).forEach(tree::report);
    assertCountedOnce(tree, gather);
  }

  @Test
  void aReportIsRepeatedAtOnceWhenTheControllerIsBack() {
    var tree = new TestTree(1, 16);
    Gather gather = tree.launch();
    tree.lose(m -> tree.millis() < 50);
    tree.report(0);
    tree.later(50, () -> tree.relay(0).reachable(CONTROLLER));
    assertCountedOnce(tree, gather);
    assertThat(tree.gatherDoneAt).containsExactly(51L);
  }

  @Test
  void aReportFromAnOlderEpochCountsButItsConfirmationIsFenced() {
    var tree = new TestTree(1, 16);
    Gather gather = tree.launch();
    tree.restart(0, TestTree.EPOCH - 1);
    tree.report(0);
    tree.advance(10);
    assertThat(gather.total()).isEqualTo(tallyOf(0));
    assertThat(tree.confirmations).containsOnly(0);
    tree.restart(0, TestTree.EPOCH);
    tree.report(0);
    assertCountedOnce(tree, gather);
  }

  @Test
  void reportingTwiceCountsOnceAndRunsBothCallbacks() {
    var tree = new TestTree(1, 16);
    Gather gather = tree.launch();
    tree.report(0);
    tree.report(0);
    tree.settle();
    assertThat(gather.total()).isEqualTo(tallyOf(0));
    assertThat(tree.confirmations).containsOnly(2);
  }

  @Test
  void aRelayHoldsABoundedNumberOfStepsAndLosesNone() {
    var tree = new TestTree(4, 2);
    tree.launch();
    int[] confirmed = {0};
    for (long key = 100; key < 3100; key++) {
      tree.relay(1).report(key, tree.positions[1], tallyOf(1), () -> confirmed[0]++);
    }
    tree.advance(1);
    assertThat(3000 - tree.count(m -> m.from() == 0)).isBetween(512L, 1024L);
    tree.settle();
    assertThat(confirmed[0]).isEqualTo(3000);
  }

  /** Gives the root one merged report of these ranks. */
  private static boolean isConfirmed(TestTree tree, int... ranks) {
    RankBits bits = new RankBits(0, tree.nodes.size());
    IntStream.of(ranks).forEach(bits::add);
    tree.sent.clear();
    new TreeWriter(0, TestTree.EPOCH, (to, frame) -> tree.root.onFrame(0, frame))
        .report(
            CONTROLLER,
            KEY,
            new RankBits(0, tree.nodes.size()).catchUpWith(bits),
            totalOf(IntStream.of(ranks)),
            null);
    return !tree.sent.isEmpty();
  }

  private static void assertCountedOnce(TestTree tree, Gather gather) {
    tree.settle();
    assertThat(gather.total()).isEqualTo(totalOf(tree.ranks()));
    assertThat(tree.gatherDoneAt).hasSize(1);
    assertThat(tree.confirmations).containsOnly(1);
  }
}
