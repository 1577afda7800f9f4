package dev.muster.core.shared.tree;

import static com.google.common.collect.MoreCollectors.onlyElement;
import static dev.muster.core.shared.tree.Links.CONTROLLER;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.Arrays;
import java.util.Collections;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class BroadcastTest {
  @ParameterizedTest
  @CsvSource({"1,16,1", "8,16,8", "8,2,2", "1000,16,16", "1000,3,3", "5000,16,16", "100,0,100"})
  void aHealthyTreeTakesOneFrameEachWayPerNodeAndNoTimer(int size, int width, int children) {
    var tree = new TestTree(size, width);
    tree.broadcast();
    tree.settle();
    assertThat(tree.deliveries).containsOnly(1);
    assertThat(tree.broadcastDoneAt).hasSize(1);
    assertThat(tree.timersFired).isZero();
    assertThat(tree.sent).hasSize(2 * size);
    assertThat(tree.count(m -> m.touches(CONTROLLER))).isEqualTo(2L * children);
    var ordersBySender =
        tree.sent.stream()
            .filter(m -> m.type() == TreeFrames.ORDER)
            .collect(Collectors.groupingBy(TestTree.Message::from, Collectors.counting()));
    assertThat(Collections.max(ordersBySender.values())).isEqualTo(children);
  }

  @Test
  void aChainOfDeadRelaysCostsOneTimeoutAndOnlyTheyStayUnconfirmed() {
    var tree = new TestTree(100, 2);
    tree.lose(m -> m.touches(0) || m.touches(1) || m.touches(2));
    Broadcast broadcast = tree.broadcast();
    tree.advance(202);
    assertThat(broadcast.unconfirmed()).containsExactly(0, 1, 2);
    assertThat(Arrays.copyOfRange(tree.deliveries, 3, 100)).containsOnly(1);

    IntStream.of(0, 1, 2, 2).forEach(broadcast::excuse);
    assertThat(broadcast.confirmed(2)).isTrue();
    assertThat(tree.broadcastDoneAt).containsExactly(202L);
    assertThat(tree.idle()).isTrue();
  }

  @Test
  void ordersThatStartTogetherShareATimerAndOnlyTheOpenOnesAreRepeated() {
    var tree = new TestTree(1, 16);
    tree.lose(m -> true);
    var orders = IntStream.range(0, 5).mapToObj(i -> tree.broadcast()).toList();
    for (int again = 0; again < 5; again++) {
      orders.get(0).cancel();
    }
    orders.get(3).excuse(0);
    tree.advance(199);
    tree.sent.clear();
    tree.advance(2);
    assertThat(tree.timersFired).isEqualTo(1);
    assertThat(tree.sent).hasSize(3);

    orders.forEach(Broadcast::cancel);
    assertThat(tree.idle()).isTrue();
  }

  @Test
  void anOrderIsRepeatedAlthoughThoseBeforeItAtTheSameMomentAreOver() {
    var tree = new TestTree(1, 16);
    tree.lose(m -> true);
    tree.broadcast().cancel();
    tree.broadcast();
    tree.advance(201);
    assertThat(tree.sent).hasSize(3);
  }

  @Test
  void aDeadLeafIsTheOnlyNodeThatIsAskedAgain() {
    var tree = new TestTree(1000, 16);
    tree.lose(m -> m.touches(5));
    Broadcast broadcast = tree.broadcast();
    tree.advance(199);
    assertThat(broadcast.unconfirmed()).containsExactly(5);
    tree.sent.clear();
    tree.advance(100);
    assertThat(tree.sent).extracting(TestTree.Message::to).containsExactly(5);
  }

  @Test
  void anOrderThatIsNotTakenIsStillPassedOnAndComesAgain() {
    var tree = new TestTree(20, 2);
    tree.onOrder = rank -> rank != 0 || tree.deliveries[0] == 3;
    Broadcast broadcast = tree.broadcast();
    tree.advance(100);
    assertThat(broadcast.unconfirmed()).containsExactly(0);
    tree.settle();
    assertThat(tree.broadcastDoneAt).containsExactly(702L);
  }

  @Test
  void repeatsSlowDownOnlyAfterALongSilence() {
    var tree = new TestTree(1, 16);
    tree.lose(m -> true);
    tree.broadcast();
    tree.advance(30_000);
    assertThat(tree.sent).hasSize(61);
    tree.advance(10_000);
    tree.sent.clear();
    tree.advance(40_000);
    assertThat(tree.sent).hasSize(10);
  }

  @Test
  void manyRepeatsGoOutInBursts() {
    var tree = new TestTree(3000, 16);
    tree.lose(m -> true);
    tree.broadcast();
    tree.sent.clear();
    tree.advance(200);
    assertThat(tree.sent).hasSize(1024);
    tree.advance(100);
    assertThat(tree.sent).extracting(TestTree.Message::to).isEqualTo(tree.ranks().boxed().toList());
  }

  @Test
  void aLinkThatComesBackGetsWhatItOwesAtOnce() {
    var tree = new TestTree(4, 16);
    tree.lose(m -> m.touches(3));
    tree.broadcast();
    tree.broadcast();
    tree.advance(50);
    tree.lose(m -> false);
    IntStream.of(2, 3, 99).forEach(tree.root::reachable);
    tree.settle();
    assertThat(tree.broadcastDoneAt).containsExactly(52L, 52L);
    assertThat(tree.deliveries).containsOnly(2);
  }

  @Test
  void aCancelledBroadcastNeverCallsBack() {
    var tree = new TestTree(20, 2);
    Broadcast broadcast = tree.broadcast();
    broadcast.cancel();
    tree.settle();
    tree.ranks().forEach(broadcast::excuse);
    assertThat(tree.broadcastDoneAt).isEmpty();
    assertThat(tree.timersFired).isZero();
  }

  @Test
  void anOrderOfAnotherEpochOrForAnotherNodeIsDropped() {
    var tree = new TestTree(6, 2);
    tree.restart(5, TestTree.EPOCH + 1);
    tree.broadcast();
    tree.advance(10);
    tree.relay(1).onFrame(CONTROLLER, orderTo(0, tree));
    tree.relay(4).onFrame(0, orderTo(1, tree));
    assertThat(tree.deliveries).containsExactly(1, 1, 1, 1, 1, 0);
  }

  @Test
  void theLeavesOfOneParentShareAFrame() {
    var tree = new TestTree(NodeSet.of(new int[] {1, 4, 9, 300, 301, 70_000}), 2);
    tree.broadcast();
    tree.settle();
    assertThat(tree.deliveries).containsOnly(1);
    assertThat(orderTo(4, tree)).isSameAs(orderTo(9, tree));
    assertThat(orderTo(301, tree)).isSameAs(orderTo(70_000, tree));
  }

  private static byte[] orderTo(int node, TestTree tree) {
    return tree.sent.stream()
        .filter(m -> m.to() == node && m.type() == TreeFrames.ORDER)
        .collect(onlyElement())
        .frame();
  }

  @Test
  void aReceiptForAnEarlierControllerConfirmsNothing() {
    var tree = new TestTree(1, 16);
    Broadcast broadcast = tree.broadcast();
    new TreeWriter(0, TestTree.EPOCH - 1, (to, frame) -> tree.root.onFrame(0, frame))
        .receipt(CONTROLLER, 1, 0);
    assertThat(broadcast.confirmed(0)).isFalse();
    new TreeWriter(0, TestTree.EPOCH, (to, frame) -> tree.root.onFrame(0, frame))
        .receipt(CONTROLLER, 1, 0);
    assertThat(broadcast.confirmed(0)).isTrue();
  }

  @Test
  void framesNameTheirSenderAndDownwardOnesTheDirectory() {
    var tree = new TestTree(30, 2);
    tree.root.directoryVersion(300);
    tree.onOrder =
        rank -> {
          tree.report(rank);
          return true;
        };
    tree.gather();
    tree.broadcast();
    tree.settle();
    assertThat(tree.sent).hasSize(4 * 30);
    for (var message : tree.sent) {
      boolean down = message.from() < message.to();
      assertThat(TreeFrames.isTreeFrame(message.type())).isTrue();
      assertThat(TreeFrames.senderOf(message.frame())).isEqualTo(message.from());
      assertThat(TreeFrames.directoryVersionOf(message.frame())).isEqualTo(down ? 300 : 0);
    }
  }

  @Test
  void aCallbackMayStartTheNextBroadcastWithANewWidth() {
    var tree = new TestTree(30, 2);
    tree.root.broadcast(
        tree.nodes,
        repeat -> TestTree.BODY,
        () -> {
          tree.sent.clear();
          tree.root.settings(TestTree.settings(0));
          tree.broadcast();
        });
    tree.settle();
    assertThat(tree.deliveries).containsOnly(2);
    assertThat(tree.sent).hasSize(60).allMatch(m -> m.touches(CONTROLLER));
  }

  @Test
  void aRelayClosedByItsRecipientLeavesNoTimer() {
    var tree = new TestTree(20, 2);
    tree.onOrder =
        rank -> {
          tree.relay(rank).close();
          return true;
        };
    tree.broadcast().cancel();
    tree.settle();
    assertThat(tree.deliveries).containsOnly(1);
    assertThat(tree.timersFired).isZero();
  }
}
