package dev.muster.cli.client;

import dev.muster.api.Event;
import dev.muster.api.Scheduler;
import dev.muster.api.StepId;
import dev.muster.api.Subscription;
import dev.muster.cli.console.Json;
import dev.muster.cli.console.JsonList;
import dev.muster.cli.console.Terminal;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.StringJoiner;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.TimeUnit;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "events",
    description = "Prints the events that the controller remembers, oldest first.",
    footerHeading = ClientCommand.EXAMPLES,
    footer = {"  muster events", "  muster events --follow --json --after 1200"})
public final class EventsCommand extends ClientCommand {
  /** While so many wait to be printed, no more are fetched. */
  private static final int BUFFERED = 1024;

  private static final long QUIET_SECONDS = 3;

  @Option(
      names = {"-f", "--follow"},
      description = "Goes on printing new ones, across restarts of the controller.")
  private boolean follow;

  @Option(
      names = "--after",
      paramLabel = "CURSOR",
      description = "Begins after the event with this number.")
  private long after;

  @Option(names = "--json", description = "Prints a JSON list, or with --follow one object a line.")
  private boolean json;

  private final BlockingQueue<Event> events = new ArrayBlockingQueue<>(BUFFERED);

  @Override
  void run(Connection controller) throws InterruptedException {
    long last = controller.read(Scheduler::eventCursor);
    long cursor = Math.min(after, last);
    JsonList list = new JsonList();
    try (Subscription subscription = controller.scheduler().subscribe(cursor, this::enqueue)) {
      while (follow || cursor < last) {
        Event event = next(controller);
        if (cursor > 0 && event.cursor() > cursor + 1) {
          Terminal.warning(
              "the controller no longer has events "
                  + (cursor + 1)
                  + " to "
                  + (event.cursor() - 1));
        }
        cursor = event.cursor();
        if (event.type() == Event.Type.HIDDEN) {
          continue;
        }
        if (json && !follow) {
          list.add(fields(event));
        } else {
          Terminal.result(json ? Json.line(fields(event)) : Terminal.inert(line(event)));
        }
      }
    }
    if (json) {
      list.end();
    }
  }

  private void enqueue(Event event) {
    try {
      events.put(event);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  /** A subscription says nothing of a controller that is away, so in a quiet time this asks. */
  private Event next(Connection controller) throws InterruptedException {
    while (true) {
      Event event = events.poll(QUIET_SECONDS, TimeUnit.SECONDS);
      if (event != null) {
        return event;
      } else if (follow) {
        controller.follow(Connection::ping);
      } else {
        controller.read(Connection::ping);
      }
    }
  }

  static String line(Event event) {
    return heading(event) + ": " + event.message();
  }

  /** When it happened, to what, and the state that was entered. */
  static String heading(Event event) {
    StringJoiner text = new StringJoiner(" ").add(Json.time(event.time()));
    event
        .step()
        .map(step -> "step " + step)
        .or(() -> event.job().map(job -> "job " + job))
        .ifPresent(text::add);
    event.node().ifPresent(node -> text.add(event.job().isPresent() ? "on " + node : node));
    return text.add(event.state().orElse(event.type().name())).toString();
  }

  static Map<String, Object> fields(Event event) {
    Map<String, Object> fields = new LinkedHashMap<>();
    fields.put("cursor", event.cursor());
    fields.put("time", event.time());
    fields.put("type", event.type());
    fields.put("job", event.job());
    fields.put("step", event.step().map(StepId::name));
    fields.put("node", event.node());
    fields.put("state", event.state());
    fields.put("message", event.message());
    return fields;
  }
}
