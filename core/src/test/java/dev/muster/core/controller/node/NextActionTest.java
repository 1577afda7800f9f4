package dev.muster.core.controller.node;

import static dev.muster.core.shared.state.State.NO_DEADLINE;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Splitter;
import com.google.common.collect.Lists;
import dev.muster.core.controller.node.NextAction.Demands;
import dev.muster.core.controller.node.NextAction.Load;
import dev.muster.core.controller.node.NextAction.Plan;
import dev.muster.core.controller.node.NextAction.Retiring;
import dev.muster.core.controller.node.PowerTarget.Direction;
import dev.muster.core.shared.protocol.Change;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** What a node does next, in every state and whatever is asked of it. */
class NextActionTest {
  private static final Change OFF = new Change(1, Change.Kind.POWER_OFF, List.of());
  private static final Outage OUTAGE = new Outage(Outage.Cause.ADMINISTRATOR, "repairs");
  private static final Map<String, NodeStatus> STATES =
      Map.ofEntries(
          Map.entry("unknown", new NodeStatus.Unknown(0)),
          Map.entry("starting", new NodeStatus.Starting(0)),
          Map.entry("up", new NodeStatus.Up(0, NO_DEADLINE)),
          Map.entry("idling", new NodeStatus.Up(0, 9)),
          Map.entry("changing", new NodeStatus.Changing(0)),
          Map.entry("rebooting", new NodeStatus.Rebooting(0)),
          Map.entry("quiescing", new NodeStatus.Quiescing(0, OFF)),
          Map.entry("suspending", new NodeStatus.Suspending(0, OFF, 9, false)),
          Map.entry("goingOff", new NodeStatus.GoingOff(0, OFF, 9)),
          Map.entry("off", new NodeStatus.PoweredDown(0, OFF)),
          Map.entry("poweringUp", new NodeStatus.PoweringUp(0, Duration.ofNanos(9), 9)),
          Map.entry("down", new NodeStatus.Down(0, OUTAGE)),
          Map.entry("downOff", new NodeStatus.DownAndOff(0, OUTAGE, OFF, NO_DEADLINE)),
          Map.entry("downGoingOff", new NodeStatus.DownAndOff(0, OUTAGE, OFF, 9)),
          Map.entry("retired", new NodeStatus.Retired(0)));

  /** A retiring node leaves in these cases, and in any other goes on as if it were not retiring. */
  private static final String LEAVES =
      """
      up,idling                                      EMPTY            IN_GRACE,OVERDUE
      up,idling                                      LEFTOVERS        OVERDUE
      unknown,starting,changing,rebooting,quiescing  EMPTY,LEFTOVERS  IN_GRACE,OVERDUE
      off,poweringUp,down,downOff                    EMPTY,LEFTOVERS  IN_GRACE,OVERDUE
      """;

  /** State, load, retiring, plan, reboot, power, suspend time. With no row, it does nothing. */
  private static final String ACTS =
      """
      off        JOBS             *  *             *      *     *     POWER_UP
      off        EMPTY,LEFTOVERS  *  *             *      UP    *     POWER_UP
      up,idling  *                *  NEEDS_CHANGE  *      *     *     CHANGE_FEATURES
      up,idling  *                *  DECIDED       *      *     *     ANSWER_WAITING_JOBS
      up,idling  EMPTY,LEFTOVERS  *  NONE          true   *     *     REBOOT
      up,idling  JOBS             *  NONE          true   UP    *     STAY_ON
      up,idling  *                *  NONE          false  UP    *     STAY_ON
      up,idling  EMPTY            *  NONE          false  DOWN  *     POWER_DOWN
      up         EMPTY            *  NONE          false  NONE  PT1M  COUNT_IDLE_TIME
      """;

  @Test
  void everyStateIsTried() {
    assertThat(STATES.values().stream().<Class<?>>map(Object::getClass).distinct())
        .containsExactlyInAnyOrder(NodeStatus.class.getPermittedSubclasses());
  }

  @Test
  void everyCaseFollowsTheTables() {
    List<List<String>> columns =
        List.of(
            List.copyOf(STATES.keySet()),
            names(Load.values()),
            names(Retiring.values()),
            names(Plan.values()),
            List.of("true", "false"),
            names(Direction.values()),
            List.of("PT0S", "PT1M"));
    for (List<String> inputs : Lists.cartesianProduct(columns)) {
      Demands demands =
          new Demands(
              Load.valueOf(inputs.get(1)),
              Retiring.valueOf(inputs.get(2)),
              Plan.valueOf(inputs.get(3)),
              Boolean.parseBoolean(inputs.get(4)),
              Direction.valueOf(inputs.get(5)),
              Duration.parse(inputs.get(6)));
      assertThat(NextAction.of(STATES.get(inputs.get(0)), demands))
          .as("%s", inputs)
          .isEqualTo(expected(inputs));
    }
  }

  private static NextAction expected(List<String> inputs) {
    if (!rowsFor(inputs.subList(0, 3), LEAVES).isEmpty()) {
      return NextAction.RETIRE;
    }
    List<List<String>> rows = rowsFor(inputs, ACTS);
    assertThat(rows).hasSizeLessThan(2);
    return rows.isEmpty() ? NextAction.NOTHING : NextAction.valueOf(rows.get(0).get(inputs.size()));
  }

  private static List<List<String>> rowsFor(List<String> inputs, String table) {
    return table
        .lines()
        .map(Splitter.on(' ').omitEmptyStrings()::splitToList)
        .filter(
            row -> IntStream.range(0, inputs.size()).allMatch(i -> fits(row.get(i), inputs.get(i))))
        .toList();
  }

  private static boolean fits(String cell, String input) {
    return cell.equals("*") || Splitter.on(',').splitToList(cell).contains(input);
  }

  private static List<String> names(Enum<?>[] constants) {
    return Arrays.stream(constants).map(Enum::name).toList();
  }
}
