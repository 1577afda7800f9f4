package dev.muster.testkit;

import static dev.muster.testkit.Verdicts.NO_TIME;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.Duration.ofMillis;

import dev.muster.api.spi.Address;
import dev.muster.api.spi.Clock;
import dev.muster.api.spi.Packet;
import dev.muster.api.spi.Transport;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class BrokenClocksAndTransportsTest {
  @ParameterizedTest(name = "{0}")
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      rounds down | anAlarmRingsOnceAndNotEarly | Round a delay up
      keeps one alarm | anAlarmIsNotReplacedByTheNextOne | did not ring ... Keep every alarm
      cancels all | cancellingIsHarmlessAtAnyTimeAndSparesOtherAlarms | leave the others alone
      counts in an int | aDistantAlarmNeitherRingsNorHoldsUpANearOne | overflow
      """)
  void clocks(String flaw, String check, String words) throws Exception {
    Verdicts.expect(Clocks::new, flaw, check, words);
  }

  private static final class Clocks extends ClockContract implements Clock {
    private final Map<Runnable, Duration> alarms = new HashMap<>();
    private final String flaw;
    private Duration now = Duration.ZERO;

    Clocks(String flaw) {
      this.flaw = flaw;
    }

    @Override
    protected Clock newClock() {
      return this;
    }

    @Override
    protected Optional<Consumer<Duration>> virtualTime() {
      return Optional.of(
          time -> {
            now = now.plus(time);
            Map.copyOf(alarms)
                .forEach(
                    (action, due) -> {
                      if (due.compareTo(now) <= 0) {
                        alarms.remove(action);
                        action.run();
                      }
                    });
          });
    }

    @Override
    public Duration monotonic() {
      return now;
    }

    @Override
    public Instant wall() {
      return Instant.EPOCH.plus(now);
    }

    @Override
    public Alarm schedule(Duration delay, Runnable action) {
      if (flaw.equals("keeps one alarm")) {
        alarms.clear();
      }
      alarms.put(
          action,
          now.plus(
              switch (flaw) {
                case "rounds down" -> ofMillis(delay.toMillis());
                case "counts in an int" -> ofMillis(delay.toMillis() << 32 >> 32);
                default -> delay;
              }));
      return flaw.equals("cancels all") ? alarms::clear : () -> alarms.remove(action);
    }
  }

  @ParameterizedTest(name = "{0}")
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      forwards the packet | aNodeAndTheControllerTalkOnEveryLane | is its sender
      drops the lane | aNodeAndTheControllerTalkOnEveryLane | BULK packet arrived as CONTROL
      carries text | aNodeAndTheControllerTalkOnEveryLane | may have been altered
      has one queue | bulkThatIsRefusedHoldsUpNeitherTheSenderNorControl | a queue of its own
      stays open | aNodeThatRestartsIsReachedAgain | delivered to a closed end
      is a star | agentsTalkToEachOtherIfItSaysSo | connectsAgents() must be false
      """)
  void transports(String flaw, String check, String words) throws Exception {
    Verdicts.expect(Transports::new, flaw, check, words);
  }

  private static final class Transports extends TransportContract {
    private final Map<Address, Transport.Receiver> ends = new HashMap<>();
    private final String flaw;
    private Packet head;

    Transports(String flaw) {
      this.flaw = flaw;
    }

    @Override
    protected Optional<Consumer<Duration>> virtualTime() {
      return NO_TIME;
    }

    @Override
    protected Transport newTransport(Address self) {
      return new Transport() {
        @Override
        public void open(Receiver receiver) {
          ends.put(self, receiver);
        }

        @Override
        public boolean send(Packet packet) {
          Receiver to = ends.get(packet.peer());
          if (to == null
              || (flaw.equals("is a star") && self.role() == packet.peer().role())
              || (flaw.equals("has one queue") && head != null && !to.receive(head))) {
            return false;
          }
          Packet arriving = carry(self, packet);
          head = to.receive(arriving) ? null : arriving;
          return head == null;
        }

        @Override
        public void close() {
          if (!flaw.equals("stays open")) {
            ends.remove(self);
          }
        }
      };
    }

    private Packet carry(Address from, Packet packet) {
      return switch (flaw) {
        case "forwards the packet" -> packet;
        case "drops the lane" -> Packet.of(from, Packet.Lane.CONTROL, packet.bytes());
        case "carries text" ->
            Packet.of(from, packet.lane(), new String(packet.bytes(), UTF_8).getBytes(UTF_8));
        default -> Packet.of(from, packet.lane(), packet.bytes());
      };
    }
  }
}
