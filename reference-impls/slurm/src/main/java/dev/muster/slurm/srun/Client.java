package dev.muster.slurm.srun;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import dev.muster.api.Channel;
import dev.muster.api.OsText;
import dev.muster.api.Redirect;
import dev.muster.api.Signal;
import dev.muster.slurm.text.TextFiles;
import java.io.Closeable;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.OpenOption;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.ArrayList;
import java.util.List;

/** The service's end of one {@code srun} process. {@code srun.sh} is the other. */
final class Client implements Closeable {
  private static final int MAX_REQUEST_MB = 16;
  private static final int OPEN_TRIES = 100;
  private static final long OPEN_PAUSE_MILLIS = 20;
  private static final List<String> FILES =
      List.of("request", "orders", "out", "err", "in", "calls");

  /** What a client can say while its step runs. */
  interface Listener {
    /** It was told to end by this signal, or it has died and the signal is SIGKILL. */
    void onCancel(Signal signal);

    void onSignal(Signal signal);

    /** It has carried out every order before {@link #askToConfirm}. */
    void onConfirmed();
  }

  private final List<FileChannel> opened = new ArrayList<>();
  private final FileChannel orders;
  private final FileChannel calls;
  private final FileChannel out;
  private final FileChannel err;
  private final FileChannel in;
  private final byte[] request;

  /** A client waits, but cannot even be told of a failure. As a rule descriptors have run out. */
  static final class UnreachableException extends IOException {
    private static final long serialVersionUID = 1;

    UnreachableException(IOException cause) {
      super(cause.getMessage(), cause);
    }
  }

  /** Opens a client's files, and removes their names. */
  Client(JobDirectory directory, String id) throws IOException, InterruptedException {
    try {
      orders = openOrders(directory.resolve(id + ".orders"));
      calls = open(directory.resolve(id + ".calls"), READ);
      out = open(directory.resolve(id + ".out"), WRITE);
      err = open(directory.resolve(id + ".err"), WRITE);
      in = open(directory.resolve(id + ".in"), READ);
      request = TextFiles.bytes(directory.resolve(id + ".request"), "the request", MAX_REQUEST_MB);
    } catch (UnreachableException e) {
      throw e;
    } catch (IOException | IllegalArgumentException e) {
      if (!opened.isEmpty()) {
        order(opened.get(0), "exit 1", "error: " + e.getMessage());
      }
      close();
      throw new IOException(e.getMessage(), e);
    } finally {
      for (String file : FILES) {
        Files.deleteIfExists(directory.resolve(id + "." + file));
      }
    }
  }

  private FileChannel openOrders(Path fifo) throws IOException, InterruptedException {
    for (int tries = 1; ; tries++) {
      try {
        return open(fifo, WRITE);
      } catch (FileSystemException e) {
        if (!Files.readAttributes(fifo, BasicFileAttributes.class, NOFOLLOW_LINKS).isOther()) {
          throw e; // No srun made this.
        }
        if (tries == OPEN_TRIES) {
          throw new UnreachableException(e);
        }
        Thread.sleep(OPEN_PAUSE_MILLIS);
      }
    }
  }

  private FileChannel open(Path fifo, OpenOption end) throws IOException {
    FileChannel channel = Fifos.open(fifo, end);
    opened.add(channel);
    return channel;
  }

  Request request() {
    return Request.decode(request);
  }

  /** Blocks, and reports what the client says until it has died or is closed. */
  void listen(Listener listener) {
    try {
      Fifos.readLines(
          calls,
          call -> {
            if (call.startsWith("cancel ")) {
              listener.onCancel(Signal.parse(call.substring("cancel ".length())));
            } else if (call.startsWith("signal ")) {
              listener.onSignal(Signal.parse(call.substring("signal ".length())));
            } else {
              listener.onConfirmed();
            }
          });
    } catch (IOException e) {
      // Closed by the session, which is over.
    } finally {
      listener.onCancel(Signal.KILL);
    }
  }

  /** Has the client copy a channel to a file, or for {@link Redirect#inherit} to its own. */
  void copy(Channel channel, Redirect target) {
    String mode =
        switch (target.kind()) {
          case FILE -> "truncate";
          case APPEND -> "append";
          default -> "own";
        };
    order(orders, (channel == Channel.STDOUT ? "out " : "err ") + mode, target.path());
  }

  /**
   * Sends output, and blocks while the client's reader is behind.
   *
   * @throws IOException if that reader has gone
   */
  void write(Channel channel, byte[] bytes) throws IOException {
    Fifos.write(channel == Channel.STDOUT ? out : err, bytes);
  }

  /** Has the client send its standard input, which is read from the result. */
  FileChannel input() {
    order(orders, "in -", "");
    return in;
  }

  void askToConfirm() {
    order(orders, "confirm -", "");
  }

  /** Has the client print a line of its own on its standard error. */
  void say(String message) {
    order(orders, "say -", message);
  }

  /** Ends the output, and has the client exit after it, with a last line unless that is empty. */
  void exit(int status, String message) throws IOException {
    out.close();
    err.close();
    order(orders, "exit " + status, message);
  }

  @Override
  public void close() throws IOException {
    for (FileChannel channel : opened) {
      channel.close();
    }
  }

  /** Text travels in the escapes of {@code printf %b}, so the shell never reads it as code. */
  private static void order(FileChannel orders, String words, String text) {
    StringBuilder line = new StringBuilder(words).append(' ');
    for (byte b : OsText.encode(text)) {
      if (b > ' ' && b != '\\') {
        line.append((char) b);
      } else {
        line.append("\\0").append((b >> 6) & 3).append((b >> 3) & 7).append(b & 7);
      }
    }
    try {
      Fifos.write(orders, line.append('\n').toString().getBytes(UTF_8));
    } catch (IOException e) {
      // The client has died, which its listener reports.
    }
  }
}
