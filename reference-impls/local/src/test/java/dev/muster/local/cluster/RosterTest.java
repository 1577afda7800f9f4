package dev.muster.local.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class RosterTest {
  private final Roster<Integer> roster = new Roster<>();

  @Test
  void membersLeaveFromAnyPlaceAndOnlyOnce() {
    var places = IntStream.range(0, 6).mapToObj(roster::add).toList();

    for (int member : new int[] {0, 3, 5}) {
      assertThat(places.get(member).leave()).isTrue();
      assertThat(places.get(member).leave()).isFalse();
    }
    roster.add(6);

    assertThat(roster.drain()).containsExactly(1, 2, 4, 6);
  }

  @Test
  void aPlaceThatWasDrainedDoesNotTouchLaterMembers() {
    var drained = roster.add(1);
    assertThat(roster.drain()).containsExactly(1);
    roster.add(2);

    assertThat(drained.leave()).isFalse();
    assertThat(roster.drain()).containsExactly(2);
    assertThat(roster.drain()).isEmpty();
  }

  /** So a container is destroyed by its step or by the end of its boot, and never by both. */
  @Test
  void eachMemberEitherLeavesOrIsDrained() {
    List<Integer> members = IntStream.range(0, 20_000).boxed().toList();
    CompletableFuture<List<Integer>> left =
        CompletableFuture.supplyAsync(
            () -> members.stream().filter(member -> roster.add(member).leave()).toList(),
            task -> new Thread(task).start());
    List<Integer> all = new ArrayList<>();
    while (!left.isDone()) {
      all.addAll(roster.drain());
    }

    all.addAll(left.join());
    assertThat(all.stream().sorted().toList()).isEqualTo(members);
    assertThat(roster.drain()).isEmpty();
  }
}
