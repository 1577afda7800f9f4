package dev.muster.slurm.srun;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;
import static java.util.Objects.requireNonNull;

import dev.muster.api.Channel;
import dev.muster.api.OsText;
import dev.muster.api.Redirect;
import dev.muster.api.Signal;
import dev.muster.slurm.text.TextFiles;
import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.FileChannel;
import java.nio.file.FileSystemException;
import java.nio.file.NoSuchFileException;
import java.nio.file.OpenOption;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The service's end of one {@code srun} process. {@code srun.sh} is the other. */
final class Client implements Closeable {
  private static final int MAX_REQUEST_MB = 16;
  private static final int OPEN_TRIES = 100;
  private static final long OPEN_PAUSE_MILLIS = 20;
  private static final Pattern HELLO =
      Pattern.compile("hello (\\d+) (\\d{1,18}) (\\d{1,18}) (\\S+)");
  private static final Pattern SIGNAL = Pattern.compile("(cancel|signal) (1|2|10|12|15)");

  /** What a client can say while its step runs. */
  interface Listener {
    /** It was told to end by this signal, or it has died and the signal is SIGKILL. */
    void onCancel(Signal signal);

    void onSignal(Signal signal);
  }

  private record Ends(FileChannel orders, FileChannel out, FileChannel err, FileChannel in) {}

  private record Hello(long outBytes, long errBytes, Memo memo) {}

  private final Slot slot;
  private final String service;
  private final List<FileChannel> opened = new ArrayList<>();
  private final FileChannel calls;
  private final CompletableFuture<Hello> hello = new CompletableFuture<>();

  /** Whether it has left its FIFOs fit for another. */
  private final CompletableFuture<Boolean> gone = new CompletableFuture<>();

  private volatile CompletableFuture<Boolean> answer = new CompletableFuture<>();
  private volatile @Nullable Ends ends;
  private final Set<Channel> copiedOnDemand = ConcurrentHashMap.newKeySet();
  private Memo memo = Memo.BLANK;
  private boolean dismissed;

  Client(Slot slot, long service) throws IOException, InterruptedException {
    this.slot = slot;
    this.service = Long.toString(service);
    calls = open("calls", READ);
  }

  /** Blocks, and reports what the client says until it has died or is closed. */
  void listen(Listener listener) {
    AtomicBoolean tidy = new AtomicBoolean();
    try {
      Fifos.readLines(calls, call -> tidy.set(hear(call, listener)));
      listener.onCancel(Signal.KILL);
      gone.complete(tidy.get());
    } catch (IOException e) {
      gone.cancel(false); // The service is closing, which says nothing about the client.
    }
  }

  /** Waits until the client has found this service. Returns false if it has died instead. */
  boolean meet() throws IOException, InterruptedException {
    await(CompletableFuture.anyOf(hello, gone));
    if (!hello.isDone()) {
      return false;
    }
    ends =
        new Ends(open("orders", WRITE), open("out", WRITE), open("err", WRITE), open("in", READ));
    remember(blank -> hello.join().memo);
    return true;
  }

  /** Tells the holder of a slot that it will be served later, and why unless it is to be quiet. */
  static void putOff(Slot slot) throws IOException {
    String why =
        isQuiet(slot)
            ? ""
            : "waiting for other sruns to end, since this node's limit on open files allows no more at once";
    try (FileChannel orders = Fifos.openBothEnds(slot.file("orders"))) {
      Fifos.write(orders, UTF_8.encode("wait - " + why + "\n"));
    }
  }

  private static boolean isQuiet(Slot slot) throws IOException {
    try {
      return slot.isScontrol() || StepCommand.isQuiet(request(slot));
    } catch (IllegalArgumentException badRequest) {
      return false; // Its session will say what is wrong.
    }
  }

  Request request() throws IOException {
    return request(slot);
  }

  private static Request request(Slot slot) throws IOException {
    return Request.decode(TextFiles.bytes(slot.file("request"), "the request", MAX_REQUEST_MB));
  }

  Path logFile() {
    return slot.log();
  }

  /** How much it has had through one of its FIFOs from earlier services. */
  long bytesFromBefore(Channel fifo) {
    return fifo == Channel.STDOUT ? hello.join().outBytes : hello.join().errBytes;
  }

  synchronized Memo memo() {
    return memo;
  }

  synchronized void remember(UnaryOperator<Memo> change) {
    Memo changed = change.apply(memo);
    if (!changed.equals(memo)) {
      memo = changed;
      order("memo " + memo.word(), "");
    }
  }

  /** Has the client rename the next file that it would empty, by adding this suffix. */
  void keepEarlierOutput(String suffix) {
    order("keep " + suffix, "");
  }

  /** Has the client make its output files under this umask. */
  void setUmask(int mask) {
    order("umask 0" + Integer.toOctalString(mask), "");
  }

  /** Has the client copy a channel to a file, or for {@link Redirect#inherit} to its own. */
  void copy(Channel channel, Redirect target) {
    switch (target.kind()) {
      case FILE -> orderCopy(channel, "truncate", target.path());
      case APPEND -> orderCopy(channel, "append", target.path());
      default -> copiedOnDemand.add(channel); // A silent step is spared a process.
    }
  }

  /**
   * Sends output, and blocks while the client's reader is behind.
   *
   * @throws IOException if that reader has gone
   */
  void write(Channel channel, ByteBuffer bytes) throws IOException {
    if (bytes.hasRemaining() && copiedOnDemand.remove(channel)) {
      orderCopy(channel, "own", "");
    }
    Fifos.write(channel == Channel.STDOUT ? ends().out : ends().err, bytes);
  }

  /** Has the client send its standard input, which is read from the result. */
  FileChannel input() {
    order("in -", "");
    return ends().in;
  }

  /** Waits until it has carried out every order so far, or has died. */
  void catchUp() throws IOException, InterruptedException {
    ask("confirm -", "");
  }

  /** The client looks, so that it is done with the rights of the job's user. */
  boolean isProgram(String path) throws IOException, InterruptedException {
    return ask("program -", path);
  }

  /** Has the client print a line of its own on its standard error. */
  void say(String message) {
    order("say -", message);
  }

  /** Ends the output, and has the client exit after it, with a last line unless that is empty. */
  void exit(int status, String message) throws IOException {
    ends().out.close();
    ends().err.close();
    synchronized (this) {
      order("exit " + status, message);
      dismissed = true;
    }
  }

  /** Waits for the client's end, and says whether it has left its FIFOs fit for another. */
  boolean awaitEnd() throws IOException, InterruptedException {
    boolean tidy = await(gone) && ends != null;
    ByteBuffer unreadInput = ByteBuffer.allocate(4096);
    while (tidy && ends().in.read(unreadInput.clear()) >= 0) {
      // It would otherwise last for as long as anybody has the FIFO open.
    }
    return tidy;
  }

  @Override
  public void close() throws IOException {
    for (FileChannel channel : opened) {
      channel.close();
    }
  }

  /** Returns true for the last call of a client that has tidied up. */
  private boolean hear(String call, Listener listener) {
    Matcher greeting = HELLO.matcher(call);
    Matcher signal = SIGNAL.matcher(call);
    if (greeting.matches() && greeting.group(1).equals(service)) {
      hello.complete(
          new Hello(
              Long.parseLong(greeting.group(2)),
              Long.parseLong(greeting.group(3)),
              Memo.parse(greeting.group(4))));
    } else if (signal.matches() && signal.group(1).equals("cancel")) {
      listener.onCancel(Signal.parse(signal.group(2)));
    } else if (signal.matches()) {
      listener.onSignal(Signal.parse(signal.group(2)));
    } else if (call.equals("yes") || call.equals("no")) {
      answer.complete(call.equals("yes"));
    }
    return call.equals("tidy");
  }

  private boolean ask(String words, String text) throws IOException, InterruptedException {
    CompletableFuture<Boolean> coming = new CompletableFuture<>();
    answer = coming;
    order(words, text);
    await(CompletableFuture.anyOf(coming, gone));
    return coming.getNow(false);
  }

  private void orderCopy(Channel channel, String mode, String path) {
    order((channel == Channel.STDOUT ? "out " : "err ") + mode, path);
  }

  private Ends ends() {
    return requireNonNull(ends);
  }

  /** A want of file descriptors may pass. */
  private FileChannel open(String fifo, OpenOption end) throws IOException, InterruptedException {
    for (int tries = 1; ; tries++) {
      try {
        FileChannel channel = Fifos.open(slot.file(fifo), end);
        opened.add(channel);
        return channel;
      } catch (FileSystemException e) {
        if (tries == OPEN_TRIES || e instanceof NoSuchFileException) {
          throw e;
        }
        Thread.sleep(OPEN_PAUSE_MILLIS);
      }
    }
  }

  private static <T> T await(CompletableFuture<T> future)
      throws ClosedChannelException, InterruptedException {
    try {
      return future.get();
    } catch (ExecutionException | CancellationException e) {
      throw new ClosedChannelException();
    }
  }

  /** Text travels in the escapes of {@code printf %b}, so the shell never reads it as code. */
  private synchronized void order(String words, String text) {
    StringBuilder line = new StringBuilder(words).append(' ');
    for (byte b : OsText.encode(text)) {
      if (b > ' ' && b != '\\') {
        line.append((char) b);
      } else {
        line.append("\\0").append((b >> 6) & 3).append((b >> 3) & 7).append(b & 7);
      }
    }
    try {
      if (!dismissed) {
        Fifos.write(ends().orders, UTF_8.encode(line.append('\n').toString()));
      }
    } catch (IOException e) {
      // The client has died, which its listener reports.
    }
  }
}
