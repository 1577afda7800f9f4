package dev.muster.process.keeper;

import dev.muster.api.Channel;
import dev.muster.api.Redirect;
import dev.muster.process.launch.Launch;
import dev.muster.process.linux.Descriptor;
import dev.muster.process.linux.Fds;
import dev.muster.process.linux.Poller;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** One task's three standard streams while it starts. Closing closes all that was not taken. */
final class TaskStreams implements AutoCloseable {
  private final Launch.Task task;
  private final JobFiles files;
  private final Poller poller;
  private final List<Integer> childEnds = new ArrayList<>(3);
  private final List<OutputPipe> outputs = new ArrayList<>(2);
  private Optional<InputPipe> input = Optional.empty();

  TaskStreams(Launch.Task task, JobFiles files, Poller poller) {
    this.task = task;
    this.files = files;
    this.poller = poller;
  }

  /** The descriptors that become the child's 0, 1 and 2. */
  int[] open() {
    return new int[] {
      openInput(),
      openOutput(task.output(), Channel.STDOUT, 1),
      openOutput(task.error(), Channel.STDERR, 2)
    };
  }

  private int openInput() {
    return switch (task.input().kind()) {
      case INHERIT -> 0;
      case DISCARD -> files.shared(task.input());
      case FILE, APPEND -> forChild(files.openInput(task.input()));
      case STREAM -> {
        Fds.Pipe pipe = Fds.pipe();
        input = Optional.of(new InputPipe(forUs(pipe.writeEnd())));
        yield forChild(pipe.readEnd());
      }
    };
  }

  private int openOutput(Redirect redirect, Channel channel, int inherited) {
    return switch (redirect.kind()) {
      case INHERIT -> inherited;
      case DISCARD, FILE, APPEND -> files.shared(redirect);
      case STREAM -> {
        Fds.Pipe pipe = Fds.pipe();
        outputs.add(new OutputPipe(task.rank(), channel, forUs(pipe.readEnd())));
        yield forChild(pipe.writeEnd());
      }
    };
  }

  private int forChild(int fd) {
    childEnds.add(fd);
    return fd;
  }

  private Descriptor forUs(int fd) {
    Fds.setFlags(fd, Fds.O_NONBLOCK);
    return poller.own(fd);
  }

  Optional<InputPipe> takeInput() {
    Optional<InputPipe> taken = input;
    input = Optional.empty();
    return taken;
  }

  List<OutputPipe> takeOutputs() {
    List<OutputPipe> taken = List.copyOf(outputs);
    outputs.clear();
    return taken;
  }

  @Override
  public void close() {
    childEnds.forEach(Fds::close);
    input.ifPresent(InputPipe::close);
    outputs.forEach(OutputPipe::close);
  }
}
