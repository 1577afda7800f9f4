package dev.muster.examples;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.CompletableFuture.completedStage;

import dev.muster.api.Channel;
import dev.muster.api.ExitStatus;
import dev.muster.api.Program;
import dev.muster.api.Redirect;
import dev.muster.api.Signal;
import dev.muster.api.Usage;
import dev.muster.api.spi.ProcessInfo;
import dev.muster.spi.proctrack.Container;
import dev.muster.spi.proctrack.ProcessTracker;
import dev.muster.spi.proctrack.StartException;
import dev.muster.spi.proctrack.StartRequest;
import dev.muster.spi.proctrack.TaskListener;
import java.net.URI;
import java.net.URLEncoder;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandlers;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A tracker with no processes: each task posts its function's input to {@code service/NAME}, and
 * succeeds if the status is 200. It has no output. The service must stop work when a caller hangs
 * up, since that is how a task is killed.
 */
public final class HttpTracker implements ProcessTracker {
  private final HttpClient client = HttpClient.newHttpClient();
  private final URI service;

  public HttpTracker(URI service) {
    this.service = service;
  }

  @Override
  public String name() {
    return "http";
  }

  @Override
  public boolean runs(Program.Kind kind) {
    return kind == Program.Kind.FUNCTION;
  }

  @Override
  public CompletionStage<Container> start(StartRequest request) {
    for (StartRequest.Task task : request.tasks()) {
      if (Stream.of(task.input(), task.output(), task.error())
          .anyMatch(end -> !end.path().isEmpty())) {
        throw StartException.jobFault("a call over HTTP has no files");
      }
    }
    Program function = request.step().spec().program();
    URI uri = URI.create(service + "/" + URLEncoder.encode(function.name(), UTF_8));
    HttpRequest post =
        HttpRequest.newBuilder(uri).POST(BodyPublishers.ofByteArray(function.bytes())).build();
    return completedStage(new Calls(post, request));
  }

  /** The calls of one step on one node. */
  private final class Calls implements Container {
    private final URI uri;
    private final TaskListener listener;
    private final Map<Integer, CompletableFuture<?>> byRank = new HashMap<>();
    private final List<CompletableFuture<?>> reports = new ArrayList<>();
    private volatile @Nullable Signal killedBy;

    Calls(HttpRequest post, StartRequest request) {
      uri = post.uri();
      listener = request.listener();
      for (StartRequest.Task task : request.tasks()) {
        var call = client.sendAsync(post, BodyHandlers.discarding());
        byRank.put(task.rank(), call);
        reports.add(call.handle((response, failure) -> ended(task, response, failure)));
      }
    }

    private ExitStatus ended(
        StartRequest.Task task, @Nullable HttpResponse<?> response, @Nullable Throwable failure) {
      Signal signal = killedBy;
      ExitStatus status = ExitStatus.SUCCESS;
      if (response == null && signal != null) {
        status = ExitStatus.signalled(signal);
      } else if (response == null || response.statusCode() != 200) {
        listener.failed(
            task.rank(), uri + ": " + (response == null ? failure : response.statusCode()));
        status = ExitStatus.exited(1);
      }
      if (task.output().equals(Redirect.stream())) {
        listener.outputEnded(task.rank(), Channel.STDOUT);
      }
      if (task.error().equals(Redirect.stream())) {
        listener.outputEnded(task.rank(), Channel.STDERR);
      }
      listener.exited(task.rank(), status, Usage.NONE);
      return status;
    }

    @Override
    public String handle() {
      return uri.toString();
    }

    @Override
    public CompletionStage<Void> signal(Signal signal) {
      if (signal.equals(Signal.TERM) || signal.equals(Signal.KILL)) {
        killedBy = signal;
        byRank.values().forEach(call -> call.cancel(true));
      }
      return completedStage(null);
    }

    @Override
    public CompletionStage<List<ProcessInfo>> inspect() {
      return completedStage(
          byRank.entrySet().stream()
              .filter(call -> !call.getValue().isDone())
              .map(call -> ProcessInfo.builder("task " + call.getKey(), "POST " + uri).build())
              .toList());
    }

    @Override
    public CompletionStage<Void> awaitEmpty() {
      return CompletableFuture.allOf(reports.toArray(CompletableFuture<?>[]::new));
    }

    @Override
    public CompletionStage<Void> destroy() {
      return completedStage(null);
    }
  }
}
