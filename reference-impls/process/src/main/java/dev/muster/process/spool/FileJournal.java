package dev.muster.process.spool;

import dev.muster.api.spi.JournalEntry;
import dev.muster.api.spi.StateStore;
import java.io.BufferedInputStream;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;
import java.util.TreeSet;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A journal in append-only files, each named for its first entry. Nothing is synced: what the
 * kernel has taken survives the writer's death, and a boot voids the journal anyway.
 *
 * <p>A killed writer can only leave the last file short. So an entry that is cut off there is a
 * torn tail, and is dropped; any other fault is damage. The header has a checksum of its own, so
 * that a damaged length cannot pass for a cut.
 */
public final class FileJournal implements StateStore, AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(FileJournal.class);
  private static final Pattern NAME = Pattern.compile("[0-9]{19}");
  private static final int HEADER_BYTES = 28;
  private static final int CHECKED_HEADER_BYTES = HEADER_BYTES - Integer.BYTES;
  private static final int MAX_ENTRY_BYTES = 1 << 30;
  private static final int FILE_BYTES = 1 << 20;

  private final Path directory;

  /** The first sequence number of each file. */
  private final TreeSet<Long> files = new TreeSet<>();

  /** The last file. It is not a FileChannel, because an interrupt would close that. */
  private @Nullable RandomAccessFile tail;

  private long tailBytes;
  private boolean tailTorn;
  private long next;
  private boolean opened;
  private boolean closed;

  public FileJournal(Path directory) {
    this.directory = directory;
  }

  @Override
  public synchronized void open(Consumer<JournalEntry> replay) throws IOException {
    checkNotClosed();
    opened = false;
    closeTail();
    files.clear();
    for (Path file : SpoolDirectory.list(directory)) {
      String name = file.getFileName().toString();
      if (NAME.matcher(name).matches()) {
        files.add(Long.parseLong(name));
      }
    }
    next = files.isEmpty() ? 1 : files.first();
    for (long first : files) {
      if (first != next) {
        throw damage(first, 0, "entry " + next + " should come next");
      }
      read(first, replay);
    }
    tailTorn = true;
    opened = true;
  }

  @Override
  public void reread(Consumer<JournalEntry> replay) throws IOException {
    open(replay); // The spool's lock keeps other writers out, so opening it again is harmless.
  }

  private void read(long first, Consumer<JournalEntry> replay) throws IOException {
    tailBytes = 0;
    try (InputStream in = new BufferedInputStream(new FileInputStream(path(first).toFile()))) {
      for (JournalEntry entry; (entry = readEntry(first, in)) != null; next++) {
        replay.accept(entry);
        tailBytes += HEADER_BYTES + entry.bytes().length;
      }
    }
    if (first != files.last() && tailBytes != Files.size(path(first))) {
      throw damage(first, tailBytes, "an entry is cut off, but later ones exist");
    }
  }

  /** Reads the next entry, or returns null if the file ends before the entry does. */
  private @Nullable JournalEntry readEntry(long file, InputStream in) throws IOException {
    ByteBuffer header = ByteBuffer.wrap(in.readNBytes(HEADER_BYTES));
    if (header.remaining() < HEADER_BYTES) {
      return null;
    }
    int length = header.getInt();
    long sequence = header.getLong();
    long oldestNeeded = header.getLong();
    int contentChecksum = header.getInt();
    if (header.getInt() != checksum(header.array(), CHECKED_HEADER_BYTES) || length < 0) {
      throw damage(file, tailBytes, "a header does not match its checksum");
    }
    if (sequence != next) {
      throw damage(file, tailBytes, "entry " + sequence + " stands in place of " + next);
    }
    byte[] bytes = in.readNBytes(length);
    if (bytes.length < length) {
      return null;
    }
    if (checksum(bytes, length) != contentChecksum) {
      throw damage(file, tailBytes, "entry " + sequence + " does not match its checksum");
    }
    return JournalEntry.of(sequence, oldestNeeded, bytes);
  }

  private IOException damage(long file, long offset, String what) {
    return new IOException(path(file) + " is damaged at byte " + offset + ": " + what);
  }

  @Override
  public synchronized void append(JournalEntry entry) throws IOException {
    checkNotClosed();
    if (!opened || entry.sequence() > next) {
      throw new IOException(
          opened
              ? "entry " + entry.sequence() + " came before " + next
              : "the journal is not open");
    }
    if (entry.sequence() == next) {
      byte[] record = encode(entry);
      RandomAccessFile file = tail();
      tailTorn = true;
      file.write(record);
      tailTorn = false;
      tailBytes += record.length;
      next++;
    }
    reclaim(entry.oldestNeeded());
  }

  private static byte[] encode(JournalEntry entry) throws IOException {
    byte[] bytes = entry.bytes();
    if (bytes.length > MAX_ENTRY_BYTES) {
      throw new IOException("an entry of " + bytes.length + " bytes is over the limit of 1 GiB");
    }
    ByteBuffer record = ByteBuffer.allocate(HEADER_BYTES + bytes.length);
    record.putInt(bytes.length).putLong(entry.sequence()).putLong(entry.oldestNeeded());
    record.putInt(checksum(bytes, bytes.length));
    return record.putInt(checksum(record.array(), CHECKED_HEADER_BYTES)).put(bytes).array();
  }

  /** The file to write to, at the end of its last whole entry. */
  private RandomAccessFile tail() throws IOException {
    if (files.isEmpty() || (tailBytes >= FILE_BYTES && !tailTorn)) {
      closeTail();
      files.add(next);
      tailBytes = 0;
    }
    if (tail == null) {
      tail = new RandomAccessFile(path(files.last()).toFile(), "rw");
    }
    if (tailTorn) {
      tail.setLength(tailBytes);
      tail.seek(tailBytes);
    }
    return tail;
  }

  private void reclaim(long oldestNeeded) throws IOException {
    for (Long second; (second = files.higher(files.first())) != null && second <= oldestNeeded; ) {
      Files.deleteIfExists(path(files.first()));
      files.pollFirst();
    }
  }

  private Path path(long first) {
    return directory.resolve(String.format(Locale.ROOT, "%019d", first));
  }

  private static int checksum(byte[] bytes, int length) {
    CRC32C crc = new CRC32C();
    crc.update(bytes, 0, length);
    return (int) crc.getValue();
  }

  private void checkNotClosed() throws Deposed {
    if (closed) {
      throw new Deposed("the spool of " + directory + " is closed");
    }
  }

  private void closeTail() throws IOException {
    RandomAccessFile file = tail;
    tail = null;
    if (file != null) {
      file.close();
    }
  }

  @Override
  public synchronized void close() {
    closed = true;
    try {
      closeTail();
    } catch (IOException e) {
      LOG.warn("Cannot close the journal in {}: {}", directory, e.toString());
    }
  }
}
