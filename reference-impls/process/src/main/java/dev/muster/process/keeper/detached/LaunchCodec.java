package dev.muster.process.keeper.detached;

import dev.muster.api.OsText;
import dev.muster.api.Program;
import dev.muster.api.Redirect;
import dev.muster.api.ResourceLimit;
import dev.muster.process.launch.Launch;
import dev.muster.process.launch.ProcessSettings;
import dev.muster.spi.proctrack.StartException;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;

/** A launch in a frame. Each task's variables are given as changes to those of the task before. */
final class LaunchCodec {
  private LaunchCodec() {}

  static FrameWriter write(Launch launch, FrameWriter out) {
    Program program = launch.program();
    boolean script = program.kind() == Program.Kind.SCRIPT;
    if (!script && program.kind() != Program.Kind.COMMAND) {
      throw StartException.jobFault("a process cannot run a " + program.kind());
    }
    out.putBoolean(script).putBytes(script ? program.bytes() : OsText.encode(program.name()));
    out.putTexts(program.arguments()).putText(launch.directory().orElse("/"));
    out.putBoolean(launch.inheritsEnvironment()).putInt(launch.tasks().size());
    Map<String, String> before = Map.of();
    for (Launch.Task task : launch.tasks()) {
      out.putInt(task.rank());
      writeChanges(before, task.environment(), out);
      before = task.environment();
      for (Redirect redirect : List.of(task.input(), task.output(), task.error())) {
        out.putText(redirect.kind().name()).putText(redirect.path());
      }
    }
    out.putText(launch.earlierOutputSuffix().orElse(""));
    out.putTexts(
        launch.outputFiles().stream().filter(Redirect::overwrites).map(Redirect::path).toList());
    out.putInt(launch.settings().umask().orElse(-1)).putInt(launch.settings().limits().size());
    launch.settings().limits().forEach((limit, value) -> out.putText(limit.name()).putLong(value));
    return out;
  }

  private static void writeChanges(
      Map<String, String> before, Map<String, String> now, FrameWriter out) {
    out.putTexts(before.keySet().stream().filter(name -> !now.containsKey(name)).toList());
    List<String> changed = new ArrayList<>();
    now.forEach(
        (name, value) -> {
          if (!value.equals(before.get(name))) {
            changed.add(name);
            changed.add(value);
          }
        });
    out.putTexts(changed);
  }

  static Launch read(Frame in) {
    Program program =
        in.getBoolean()
            ? Program.script(in.getBytes(), in.getTexts())
            : Program.command(in.getText(), in.getTexts());
    String directory = in.getText();
    boolean inherits = in.getBoolean();
    List<Launch.Task> tasks = new ArrayList<>();
    Map<String, String> variables = Map.of();
    for (int left = in.getCount(Integer.BYTES); left > 0; left--) {
      int rank = in.getInt();
      variables = new LinkedHashMap<>(variables);
      in.getTexts().forEach(variables::remove);
      for (Iterator<String> changed = in.getTexts().iterator(); changed.hasNext(); ) {
        variables.put(changed.next(), changed.next());
      }
      tasks.add(new Launch.Task(rank, variables, redirect(in), redirect(in), redirect(in)));
    }
    Optional<String> suffix =
        Optional.of(in.hasMore() ? in.getText() : "").filter(text -> !text.isEmpty());
    Set<String> overwritten = in.hasMore() ? Set.copyOf(in.getTexts()) : Set.of();
    tasks.replaceAll(
        task ->
            new Launch.Task(
                task.rank(),
                task.environment(),
                task.input(),
                marked(task.output(), overwritten),
                marked(task.error(), overwritten)));
    return new Launch(
        in.container,
        program,
        Optional.of(directory),
        inherits,
        tasks,
        Optional.empty(),
        suffix,
        in.hasMore() ? settings(in) : ProcessSettings.NONE);
  }

  private static ProcessSettings settings(Frame in) {
    int umask = in.getInt();
    Map<ResourceLimit, Long> limits = new EnumMap<>(ResourceLimit.class);
    for (int left = in.getCount(Long.BYTES); left > 0; left--) {
      limits.put(ResourceLimit.valueOf(in.getText()), in.getLong());
    }
    return new ProcessSettings(umask < 0 ? OptionalInt.empty() : OptionalInt.of(umask), limits);
  }

  private static Redirect marked(Redirect output, Set<String> overwritten) {
    return output.kind() == Redirect.Kind.FILE && overwritten.contains(output.path())
        ? Redirect.overwrite(output.path())
        : output;
  }

  private static Redirect redirect(Frame in) {
    Redirect.Kind kind = Redirect.Kind.valueOf(in.getText());
    String path = in.getText();
    return switch (kind) {
      case DISCARD, INHERIT -> Redirect.discard(); // The agent's streams end with the agent.
      case STREAM -> Redirect.stream();
      case FILE -> Redirect.file(path);
      case APPEND -> Redirect.append(path);
    };
  }
}
