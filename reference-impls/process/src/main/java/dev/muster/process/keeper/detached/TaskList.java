package dev.muster.process.keeper.detached;

import dev.muster.api.Channel;
import dev.muster.api.Redirect;
import dev.muster.process.launch.Launch;
import java.util.ArrayList;
import java.util.List;

/** The ranks of a container's tasks, and those of their channels that are streamed. */
public record TaskList(List<Integer> ranks, List<StreamId> streams) {
  public static TaskList of(Launch launch) {
    List<StreamId> streams = new ArrayList<>();
    for (Launch.Task task : launch.tasks()) {
      if (task.output().kind() == Redirect.Kind.STREAM) {
        streams.add(new StreamId(task.rank(), Channel.STDOUT));
      }
      if (task.error().kind() == Redirect.Kind.STREAM) {
        streams.add(new StreamId(task.rank(), Channel.STDERR));
      }
    }
    return new TaskList(launch.tasks().stream().map(Launch.Task::rank).toList(), streams);
  }
}
