package dev.muster.core.remote;

import com.google.common.base.Enums;
import dev.muster.api.SchedulerException;
import dev.muster.api.spi.Address;
import dev.muster.core.loop.Loop;
import dev.muster.core.loop.Machine;
import dev.muster.core.loop.Repeater;
import dev.muster.core.loop.Silence;
import dev.muster.core.loop.Text;
import dev.muster.core.loop.Timer;
import dev.muster.core.protocol.Codec;
import dev.muster.core.protocol.FrameType;
import dev.muster.core.stream.Conversation;
import dev.muster.core.wire.WireReader;
import dev.muster.core.wire.WireWriter;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** A client's end of its session: connects when there is something to ask, and notices silence. */
final class ClientSession {
  private static final int PINGS_PER_TIMEOUT = 3;

  /** Requests are refused while so many bytes of earlier ones have not reached the controller. */
  private static final long MAX_BACKLOG = 256L << 20;

  private final Machine machine;
  private final Duration timeout;
  private final Repeater greeter;
  private final Map<Long, Call> calls = new LinkedHashMap<>();
  private final List<WireWriter> unsent = new ArrayList<>();
  private @Nullable Conversation conversation;
  private @Nullable Runnable whenFlushed;
  private Timer silence = Timer.NONE;
  private Timer ping = Timer.NONE;
  private boolean active;
  private long greetings;
  private long key;
  private long lastId;
  private volatile long epoch;

  private record Call(boolean changes, Map<Integer, Procedure.Answer<?>> open) {}

  ClientSession(Machine machine, Duration timeout) {
    this.machine = machine;
    this.timeout = timeout;
    this.greeter = new Repeater(machine, this::greet);
  }

  /** The epoch of the controller that it last reached. Any thread. */
  long epoch() {
    return epoch;
  }

  /** Sends a request, and completes the answers' futures as they come. Any thread. */
  <A> void call(Procedure<A> procedure, A arguments, List<Procedure.Answer<?>> answers) {
    WireWriter encoded = new WireWriter();
    procedure.arguments().write(arguments, encoded);
    byte[] bytes = encoded.toBytes();
    machine.loop().postAlways(() -> start(procedure, bytes, answers));
  }

  void onFrame(int type, WireReader in) {
    if (type == FrameType.WELCOME) {
      welcomed(Greeting.Welcome.read(in));
      return;
    }
    long frameKey = in.getLong();
    if (conversation == null || frameKey != key) {
      return;
    }
    if (type == FrameType.STREAM_GONE) {
      end(
          SchedulerException.Code.UNAVAILABLE,
          "the controller has ended the session, or was restarted");
      return;
    }
    watch();
    conversation.onFrame(type, in);
    closeIfFlushed();
  }

  void reachable() {
    if (active && conversation == null) {
      greet();
    }
  }

  /** Takes no more requests, and calls back once the controller has those that were made. */
  void close(Runnable then) {
    whenFlushed = then;
    closeIfFlushed();
  }

  private void start(Procedure<?> procedure, byte[] arguments, List<Procedure.Answer<?>> answers) {
    boolean closed = whenFlushed != null || machine.loop().isClosed();
    if (closed
        || (conversation != null
            ? conversation.backlog() > MAX_BACKLOG
            : unsent.size() >= Loop.MAX_QUEUED)) {
      SchedulerException refusal =
          closed
              ? Machine.closed()
              : new SchedulerException(
                  SchedulerException.Code.LIMIT,
                  "too many requests have yet to reach the controller");
      answers.forEach(answer -> machine.fail(answer.value(), refusal));
      return;
    }
    Map<Integer, Procedure.Answer<?>> open = new TreeMap<>();
    answers.forEach(answer -> open.put(open.size(), answer));
    calls.put(++lastId, new Call(procedure.changes(), open));
    WireWriter request =
        new WireWriter().putLong(lastId).putInt(procedure.number()).putBytes(arguments);
    if (conversation != null) {
      conversation.send(request);
      return;
    }
    unsent.add(request);
    if (!active) {
      active = true;
      greetings++;
      watch();
      greeter.start();
      greet();
    }
  }

  private void greet() {
    machine.send(Address.CONTROLLER, new Greeting(greetings, timeout).encode());
  }

  private void welcomed(Greeting.Welcome welcome) {
    if (!active || conversation != null || welcome.serial() != greetings) {
      return;
    }
    if (welcome.key() == 0) {
      end(
          SchedulerException.Code.LIMIT,
          "the controller has the limit of "
              + Sessions.MAX_PER_PERSON
              + " sessions under this name");
      return;
    }
    greeter.stop();
    key = welcome.key();
    epoch = welcome.epoch();
    conversation =
        new Conversation(
            machine,
            Address.CONTROLLER,
            key,
            Integer.MAX_VALUE - Conversation.MAX_REQUEST,
            this::onAnswer);
    unsent.forEach(conversation::send);
    unsent.clear();
    watch();
    pingLater();
  }

  private void onAnswer(WireReader in) {
    long id = in.getLong();
    Call call = calls.get(id);
    int place = in.getInt();
    Procedure.Answer<?> answer = call == null ? null : call.open.remove(place);
    if (call == null || answer == null) {
      return;
    }
    if (in.getBoolean()) {
      deliver(answer, in);
    } else {
      SchedulerException.Code code =
          Enums.getIfPresent(SchedulerException.Code.class, in.getString())
              .or(SchedulerException.Code.REFUSED);
      SchedulerException refusal = new SchedulerException(code, in.getString());
      machine.fail(answer.value(), refusal);
      if (place == 0) {
        call.open.values().forEach(later -> machine.fail(later.value(), refusal));
        call.open.clear();
      }
    }
    if (call.open.isEmpty()) {
      calls.remove(id);
    }
  }

  private <R> void deliver(Procedure.Answer<R> answer, WireReader in) {
    try {
      machine.complete(answer.value(), answer.codec().read(in));
    } catch (RuntimeException e) {
      machine.fail(
          answer.value(),
          new SchedulerException(
              SchedulerException.Code.OUTCOME_UNKNOWN,
              "the controller's answer cannot be read; it may be a later version: " + e));
    }
  }

  private void watch() {
    silence.cancel();
    silence =
        Silence.after(
            machine.loop(),
            timeout,
            () ->
                end(
                    SchedulerException.Code.UNAVAILABLE,
                    "the controller did not answer for " + Text.duration(timeout)));
  }

  private void pingLater() {
    ping =
        machine
            .loop()
            .after(
                timeout.dividedBy(PINGS_PER_TIMEOUT),
                () -> {
                  call(
                      Procedures.PING.procedure(),
                      true,
                      List.of(new Procedure.Answer<>(Codec.FLAG, new CompletableFuture<>())));
                  pingLater();
                });
  }

  private void closeIfFlushed() {
    if (whenFlushed != null
        && unsent.isEmpty()
        && (conversation == null || conversation.backlog() == 0)) {
      end(SchedulerException.Code.CLOSED, "the client is closed");
    }
  }

  private void end(SchedulerException.Code code, String why) {
    SchedulerException plain = new SchedulerException(code, why);
    SchedulerException unknown =
        new SchedulerException(
            SchedulerException.Code.OUTCOME_UNKNOWN,
            "the request may or may not have taken effect: " + why);
    for (Call call : calls.values()) {
      boolean inDoubt = conversation != null && call.changes;
      call.open.forEach(
          (place, answer) -> machine.fail(answer.value(), inDoubt && place == 0 ? unknown : plain));
    }
    calls.clear();
    unsent.clear();
    if (conversation != null) {
      conversation.close();
    }
    conversation = null;
    active = false;
    greeter.stop();
    silence.cancel();
    ping.cancel();
    if (whenFlushed != null) {
      whenFlushed.run();
    }
  }
}
