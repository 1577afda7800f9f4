package dev.muster.slurm.srun;

import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;
import static java.util.Objects.requireNonNull;

import dev.muster.api.Channel;
import dev.muster.api.ExitStatus;
import dev.muster.api.JobId;
import dev.muster.api.OsText;
import dev.muster.api.Redirect;
import dev.muster.api.Signal;
import dev.muster.api.TerminalSize;
import dev.muster.slurm.text.TextFiles;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.function.BooleanSupplier;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** The service's end of one client process. {@code client.sh} is the other. */
final class Client implements Closeable {
  private static final int MAX_REQUEST_MB = 16;
  private static final String AWAITS = "awaits,";

  /** What a client can say while its step runs. */
  interface Listener {
    /** It was told to end by this signal, or it has died and the signal is SIGKILL. */
    void onCancel(Signal signal);

    void onSignal(Signal signal);

    /** Its terminal has this size, which may be new. */
    default void onResize(TerminalSize size) {}
  }

  private record Ends(FileChannel orders, FileChannel out, FileChannel err, FileChannel in) {}

  private final Slot slot;
  private final Replies heard;
  private final BooleanSupplier roomToWait;
  private final SlotEnds opened;
  private @Nullable FileChannel heldOrders;
  private volatile boolean raw;
  private volatile @Nullable Ends ends;
  private final Set<Channel> copiedOnDemand = ConcurrentHashMap.newKeySet();
  private Memo memo = Memo.BLANK;
  private boolean dismissed;
  private long ordersGiven;

  /** Takes over the slot's orders, if they were held open for it. */
  Client(Slot slot, @Nullable FileChannel heldOrders, long service, BooleanSupplier roomToWait) {
    this.slot = slot;
    this.heldOrders = heldOrders;
    this.roomToWait = roomToWait;
    heard = new Replies(service);
    opened = new SlotEnds(slot);
  }

  /** The helper that has read the orders while a child ran stops at this one. */
  private boolean resume() {
    boolean met = ends != null;
    if (met) {
      order("resume -", "");
    }
    return met;
  }

  /**
   * Waits until the client has found this service, and has another thread report what it says from
   * then on. Returns false if it has died instead.
   */
  boolean meet(Listener listener, Executor threads) throws IOException, InterruptedException {
    Lines calls = new Lines(opened.open("calls", READ));
    while (!heard.hello.isDone() && heard.hearNext(calls, listener, this::resume)) {
      if (heard.calledAnother && !heard.hello.isDone()) {
        letGoOfOrders(); // Their end tells it that the service which it has called is gone.
      }
    }
    if (!heard.hello.isDone()) {
      return false;
    }
    ends =
        new Ends(
            heldOrders != null ? heldOrders : opened.open("orders", WRITE),
            opened.open("out", WRITE),
            opened.open("err", WRITE),
            opened.open("in", READ));
    synchronized (this) {
      memo = Memo.parse(heard.hello.join().memo());
    }
    threads.execute(() -> heard.listen(calls, listener, this::resume));
    return true;
  }

  private void letGoOfOrders() throws IOException {
    try (FileChannel held = heldOrders) {
      heldOrders = null;
    }
  }

  /** Whether it is an {@code srun} or {@code salloc}. */
  boolean isSession() throws IOException {
    return slot.isSession();
  }

  /** Says that its call has been taken, so that it dismisses its helper while the command runs. */
  void greet() {
    if (heldOrders == null) {
      order("hello -", "");
    }
  }

  /** Sends it to find another resident, without having met it. */
  void turnAway() throws IOException {
    Orders.turnAway(slot);
  }

  Request request() throws IOException, InterruptedException {
    Request.Head head = head(slot);
    int limit = MAX_REQUEST_MB << 20;
    byte[] description = ProcDescription.read(head.pid(), slot, limit).orElse(null);
    if (description == null) {
      description =
          handOver("describe -", "", limit)
              .orElseThrow(() -> new IllegalArgumentException("cannot read /proc"));
    }
    if (description.length > limit) {
      throw new IllegalArgumentException(
          "the request is larger than the limit of " + MAX_REQUEST_MB + " MiB");
    }
    return Request.of(head, description);
  }

  static Request.Head head(Slot slot) {
    return Request.Head.decode(
        TextFiles.bytes(slot.file("request"), "the request", MAX_REQUEST_MB));
  }

  Path logFile() {
    return slot.log();
  }

  /** How much it has had through one of its FIFOs from earlier services. */
  long bytesFromBefore(Channel fifo) {
    return fifo == Channel.STDOUT ? heard.hello.join().outBytes() : heard.hello.join().errBytes();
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

  /**
   * Has the client fail with this message if this service dies from now on. Otherwise it would
   * repeat its call to the next.
   */
  void forbidRepeat(String message) {
    order("once -", message);
  }

  /** Has the client repeat its call after all, and name this job to the next service. */
  void repeatToAwait(JobId job) {
    order("memo " + AWAITS + job, "");
    order("once -", "");
  }

  /** Leaves its place to commands that answer at once. False if too many calls wait already. */
  boolean findRoomToWait() {
    return roomToWait.getAsBoolean();
  }

  /**
   * Has the client hang up and call again, to queue for room to wait without any open file here.
   */
  synchronized void sendToQueue() {
    order("again -", "");
    dismissed = true;
  }

  Optional<JobId> awaited() {
    return Optional.of(heard.hello.join().memo())
        .filter(word -> word.startsWith(AWAITS))
        .map(word -> JobId.parse(word.substring(AWAITS.length())));
  }

  /** Has the client print text itself, which for a little is quicker than starting a copier. */
  void print(Channel channel, String text) {
    order(channel == Channel.STDOUT ? "print -" : "complain -", text);
  }

  /**
   * The client reads a file, so that it is done with the caller's rights. {@code -} is its input.
   *
   * @throws IOException with the bare cause
   */
  byte[] read(String file, int maxBytes) throws IOException, InterruptedException {
    byte[] bytes = handOver("file " + (maxBytes + 1L), file, maxBytes).orElse(null);
    if (bytes == null) {
      String said = OsText.decode(TextFiles.bytes(slot.file("err-count"), "the cause", 1)).strip();
      throw new IOException(said.substring(said.lastIndexOf(": ") + 1).strip());
    } else if (bytes.length > maxBytes) {
      throw new IOException("it is larger than the limit of " + maxBytes + " bytes");
    }
    return bytes;
  }

  /** What an order has the client add to its request, up to one byte beyond the limit. */
  private Optional<byte[]> handOver(String words, String text, int maxBytes)
      throws IOException, InterruptedException {
    Path request = slot.file("request");
    long before = Files.size(request);
    if (!ask(words, text)) {
      return Optional.empty();
    }
    try (InputStream in = Files.newInputStream(request)) {
      in.skipNBytes(before);
      return Optional.of(in.readNBytes((int) Math.min(Integer.MAX_VALUE, maxBytes + 1L)));
    }
  }

  /** The size of its standard input, if that is a terminal. Ask once. */
  Optional<TerminalSize> terminalSize() throws IOException, InterruptedException {
    order("size -", "");
    await(CompletableFuture.anyOf(heard.firstSize, heard.gone));
    return heard.firstSize.getNow(Optional.empty());
  }

  /** Has the client keep its terminal in raw mode until it ends. Its input must follow. */
  void makeRaw() {
    raw = true;
    order("raw -", "");
  }

  /**
   * Has a child of the client run this code, once. It completes with the child's status, or with
   * that of SIGKILL if the client dies.
   */
  CompletableFuture<Integer> run(String code) {
    order("run -", code);
    int killed = ExitStatus.signalled(Signal.KILL).shellCode();
    return heard.childStatus.applyToEither(
        heard.gone.handle((tidy, closing) -> killed), status -> status);
  }

  /** Signals that child unless it has ended. A helper does it, so the client itself may be dead. */
  void signalChild(Signal signal) {
    if (heard.childPid.isDone() && !heard.childStatus.isDone()) {
      order("kill " + signal.number(), heard.childPid.join().toString());
    }
  }

  synchronized long ordersGiven() {
    return ordersGiven;
  }

  /** Whether the client has ended. */
  boolean isGone() {
    return heard.gone.isDone();
  }

  /** Has the client print a line of its own on its standard error. */
  void say(String message) {
    order("say -", raw ? message + "\r" : message);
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
    boolean tidy = await(heard.gone) && ends != null;
    ByteBuffer unreadInput = ByteBuffer.allocate(4096);
    while (tidy && ends().in.read(unreadInput.clear()) >= 0) {
      // It would otherwise last for as long as anybody has the FIFO open.
    }
    return tidy;
  }

  @Override
  public void close() throws IOException {
    try (opened) {
      letGoOfOrders();
    }
  }

  private boolean ask(String words, String text) throws IOException, InterruptedException {
    CompletableFuture<Boolean> coming = heard.nextAnswer();
    order(words, text);
    await(CompletableFuture.anyOf(coming, heard.gone));
    return coming.getNow(false);
  }

  private void orderCopy(Channel channel, String mode, String path) {
    order((channel == Channel.STDOUT ? "out " : "err ") + mode, path);
  }

  private Ends ends() {
    return requireNonNull(ends);
  }

  private static <T> T await(CompletableFuture<T> future)
      throws ClosedChannelException, InterruptedException {
    try {
      return future.get();
    } catch (ExecutionException | CancellationException e) {
      throw new ClosedChannelException();
    }
  }

  private synchronized void order(String words, String text) {
    ordersGiven++;
    try {
      if (!dismissed) {
        Fifos.write(ends().orders, Orders.encode(words, text));
      }
    } catch (IOException e) {
      // The client has died, which its listener reports.
    }
  }
}
