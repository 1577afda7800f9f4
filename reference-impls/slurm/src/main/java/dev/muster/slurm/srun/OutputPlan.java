package dev.muster.slurm.srun;

import dev.muster.api.Channel;
import dev.muster.api.Redirect;
import dev.muster.slurm.option.OptionValues;
import dev.muster.slurm.option.Options;
import dev.muster.slurm.option.WorkOptions;
import dev.muster.slurm.task.FilePattern;
import java.util.List;
import java.util.OptionalInt;
import java.util.stream.Stream;

/**
 * Where a step's output goes. Nodes write the files that belong to one task or node. The rest is
 * streamed to the client, so that a shared file has one writer and is emptied once.
 */
final class OutputPlan {
  /**
   * The way of one of the tasks' channels.
   *
   * @param onNode what the tasks write to
   * @param fifo for a stream, the client's FIFO that carries it
   * @param atClient for a stream, a file whose name is a pattern, or the client's own channel
   * @param onlyRank the one task whose stream is wanted, if not all are
   */
  record Route(Redirect onNode, Channel fifo, Redirect atClient, OptionalInt onlyRank) {
    boolean isStreamed() {
      return onNode.kind() == Redirect.Kind.STREAM;
    }
  }

  private final Route output;
  private final Route error;

  OutputPlan(OptionValues options, boolean clientHasOneOutput) {
    String outputTarget = options.get(Options.OUTPUT).orElse("all");
    output = plan(options, outputTarget, Channel.STDOUT);
    Route apart = plan(options, options.get(Options.ERROR).orElse(outputTarget), Channel.STDERR);
    boolean samePlace =
        output.isStreamed()
            && apart.isStreamed()
            && output.atClient().equals(apart.atClient())
            && (clientHasOneOutput || !output.atClient().path().isEmpty());
    error =
        samePlace
            ? new Route(apart.onNode(), Channel.STDOUT, apart.atClient(), apart.onlyRank())
            : apart;
    if (options.has(Options.LABEL)
        && !(output.onNode().path().isEmpty() && error.onNode().path().isEmpty())) {
      options.warn("--label does not apply to files that are named after a task or node");
    }
  }

  /** The rank that a stream's argument names, if it is a number. */
  static OptionalInt rank(String argument) {
    return argument.matches("[0-9]{1,7}")
        ? OptionalInt.of(Integer.parseInt(argument))
        : OptionalInt.empty();
  }

  Route route(Channel channel) {
    return channel == Channel.STDOUT ? output : error;
  }

  /** One route for each FIFO that the client must copy. */
  List<Route> copiedByClient() {
    return Stream.of(Channel.values())
        .filter(channel -> route(channel).isStreamed() && route(channel).fifo() == channel)
        .map(this::route)
        .toList();
  }

  private static Route plan(OptionValues options, String target, Channel channel) {
    OptionalInt rank = rank(target);
    if (rank.isPresent() || target.equalsIgnoreCase("all")) {
      return new Route(Redirect.stream(), channel, Redirect.inherit(), rank);
    }
    Redirect file = WorkOptions.outputFile(options, target);
    return file.path().isEmpty() || new FilePattern(target).differsWithinStep()
        ? new Route(file, channel, Redirect.discard(), rank)
        : new Route(Redirect.stream(), channel, file, rank);
  }
}
