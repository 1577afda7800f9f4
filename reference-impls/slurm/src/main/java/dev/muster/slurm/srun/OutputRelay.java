package dev.muster.slurm.srun;

import dev.muster.api.Channel;
import dev.muster.api.OutputChunk;
import dev.muster.slurm.option.OptionValues;
import dev.muster.slurm.option.Options;
import dev.muster.slurm.srun.OutputPlan.Route;
import java.io.IOException;
import java.util.EnumMap;
import java.util.Map;
import java.util.function.Consumer;

/** Carries a step's streamed output to its client. Used by one thread at a time. */
final class OutputRelay implements Consumer<OutputChunk> {
  private final Client client;
  private final OutputPlan plan;
  private final Runnable onReaderGone;
  private final Map<Channel, LineAssembler> assemblers = new EnumMap<>(Channel.class);
  private boolean readerGone;

  OutputRelay(
      Client client, OutputPlan plan, OptionValues options, int tasks, Runnable onReaderGone) {
    this.client = client;
    this.plan = plan;
    this.onReaderGone = onReaderGone;
    boolean labelled = options.has(Options.LABEL);
    if (labelled || (tasks > 1 && !options.has(Options.UNBUFFERED))) {
      for (Channel channel : Channel.values()) {
        assemblers.put(channel, new LineAssembler(tasks, labelled));
      }
    }
  }

  @Override
  public void accept(OutputChunk chunk) {
    Route route = plan.route(chunk.channel());
    if (!readerGone && route.onlyRank().orElse(chunk.rank()) == chunk.rank()) {
      LineAssembler lines = assemblers.get(chunk.channel());
      write(route, lines == null ? chunk.bytes() : lines.accept(chunk.rank(), chunk.bytes()));
    }
  }

  /** Sends what was held back. */
  void finish() {
    assemblers.forEach((channel, lines) -> write(plan.route(channel), lines.finish()));
  }

  private void write(Route route, byte[] bytes) {
    try {
      client.write(route.fifo(), bytes);
    } catch (IOException e) {
      readerGone = true;
      onReaderGone.run();
    }
  }
}
