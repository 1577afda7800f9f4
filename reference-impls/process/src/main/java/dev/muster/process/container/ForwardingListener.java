package dev.muster.process.container;

import dev.muster.api.Channel;
import dev.muster.spi.proctrack.TaskListener;
import java.util.concurrent.CompletionStage;

/** Passes everything but the tasks' exits on to another listener. */
abstract class ForwardingListener implements TaskListener {
  final TaskListener listener;

  ForwardingListener(TaskListener listener) {
    this.listener = listener;
  }

  @Override
  public CompletionStage<Void> output(int rank, Channel channel, byte[] bytes) {
    return listener.output(rank, channel, bytes);
  }

  @Override
  public void outputResumes(int rank, Channel channel, long offset) {
    listener.outputResumes(rank, channel, offset);
  }

  @Override
  public void outputEnded(int rank, Channel channel) {
    listener.outputEnded(rank, channel);
  }

  @Override
  public void failed(int rank, String reason) {
    listener.failed(rank, reason);
  }

  @Override
  public void lost(int rank, String reason) {
    listener.lost(rank, reason);
  }

  @Override
  public void outOfMemory(String detail) {
    listener.outOfMemory(detail);
  }
}
