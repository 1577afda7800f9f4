package dev.muster.netty;

import io.netty.channel.Channel;
import io.netty.channel.ChannelId;
import io.netty.channel.ChannelOutboundBuffer;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.channel.socket.nio.NioSocketChannel;
import java.io.IOException;
import java.nio.channels.SocketChannel;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Netty's channels, with serial numbers for ids. Netty's own ids hold a hardware address, and it
 * warns on a machine that has none. The property that stops this would affect the whole host.
 */
final class NumberedChannels {
  private static final AtomicLong LAST = new AtomicLong();

  private NumberedChannels() {}

  private record Id(long number) implements ChannelId {
    @Override
    public String asShortText() {
      return "muster-" + number;
    }

    @Override
    public String asLongText() {
      return asShortText();
    }

    @Override
    public int compareTo(ChannelId other) {
      return asLongText().compareTo(other.asLongText());
    }
  }

  static final class Stream extends NioSocketChannel {
    Stream() {}

    private Stream(Channel listener, SocketChannel accepted) {
      super(listener, accepted);
    }

    SocketChannel socket() {
      return javaChannel();
    }

    /** Whether it is open, and the socket has taken all that was written. Any thread. */
    boolean isFlushed() {
      ChannelOutboundBuffer waiting = unsafe().outboundBuffer();
      return waiting != null && waiting.totalPendingWriteBytes() == 0;
    }

    @Override
    protected ChannelId newId() {
      return new Id(LAST.incrementAndGet());
    }
  }

  static final class Listener extends NioServerSocketChannel {
    @Override
    protected ChannelId newId() {
      return new Id(LAST.incrementAndGet());
    }

    @Override
    protected int doReadMessages(List<Object> channels) throws IOException {
      SocketChannel accepted = javaChannel().accept();
      if (accepted == null) {
        return 0;
      }
      channels.add(new Stream(this, accepted));
      return 1;
    }
  }
}
