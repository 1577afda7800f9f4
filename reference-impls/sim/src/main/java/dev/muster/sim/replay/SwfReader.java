package dev.muster.sim.replay;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.PushbackInputStream;
import java.io.Reader;
import java.math.BigDecimal;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.OptionalInt;
import java.util.StringTokenizer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.zip.GZIPInputStream;
import java.util.zip.ZipException;

/** Parses the Standard Workload Format: comments after {@code ;}, and 18 numbers for each job. */
final class SwfReader {
  private static final int MAX_PROCESSORS = 1 << 20;
  private static final int MAX_RECORDS = 10_000_000;
  private static final int MAX_LINE = 65_536;
  private static final int MAX_LABELS = 256;
  private static final long MAX_REQUEST = Duration.ofDays(25 * 365).toSeconds();
  private static final int MAX_QUOTED = 40;
  private static final byte[] GZIP_MAGIC = {0x1f, (byte) 0x8b};

  private static final Pattern LABELLED = Pattern.compile(";+\\s*+(\\w++)\\s*+:(.*)");
  private static final Pattern NUMBER =
      Pattern.compile("[-+]?\\d{1,30}(\\.\\d{0,30})?([eE][-+]?\\d{1,2})?");

  /** Words may follow it, but no further digits that it could have been grouped with. */
  private static final Pattern COUNT = Pattern.compile("(\\d{1,9})(\\s*[(;].*|\\s+\\p{L}{2}.*)?");

  private static final List<String> FIELDS =
      List.of(
          "job number",
          "submit time",
          "wait time",
          "run time",
          "allocated processors",
          "CPU time",
          "used memory",
          "requested processors",
          "requested time",
          "requested memory",
          "status",
          "user",
          "group",
          "executable",
          "queue",
          "partition",
          "preceding job",
          "think time");

  private final Map<String, String> header = new LinkedHashMap<>();
  private final List<TraceJob> records = new ArrayList<>();
  private final String[] fields = new String[FIELDS.size()];
  private final Matcher number = NUMBER.matcher("");
  private final boolean processorsGiven;
  private int processors;
  private long lineNumber = 1;

  private SwfReader(OptionalInt given) {
    processorsGiven = given.isPresent();
    processors = given.orElse(0);
    if (processorsGiven && (processors < 1 || processors > MAX_PROCESSORS)) {
      throw new IllegalArgumentException(
          "the processors must be between 1 and " + MAX_PROCESSORS + ", not " + processors);
    }
  }

  static Trace read(Path file, OptionalInt processors) throws IOException {
    SwfReader reader = new SwfReader(processors);
    try (InputStream bytes = Files.newInputStream(file);
        Reader text = new InputStreamReader(unpacked(bytes), UTF_8)) {
      reader.readLines(text);
    } catch (ZipException | EOFException e) {
      throw reader.malformed("the gzip data is damaged or cut short");
    }
    if (reader.records.isEmpty()) {
      throw new IllegalArgumentException("the trace has no records");
    } else if (reader.processors == 0) {
      throw new IllegalArgumentException(
          "the header has no MaxProcs, so the number of processors must be given");
    }
    return new Trace(reader.processors, reader.header, reader.records);
  }

  private static InputStream unpacked(InputStream bytes) throws IOException {
    PushbackInputStream in =
        new PushbackInputStream(bytes, GZIP_MAGIC.length) {
          // Gzip looks for a further member only if this is positive, and a pipe cannot tell.
          @Override
          public int available() {
            return 1;
          }
        };
    byte[] start = in.readNBytes(GZIP_MAGIC.length);
    in.unread(start);
    return Arrays.equals(start, GZIP_MAGIC) ? new GZIPInputStream(in, 8192) : in;
  }

  /** A BufferedReader would keep a line of any length. */
  private void readLines(Reader text) throws IOException {
    StringBuilder line = new StringBuilder();
    char[] chunk = new char[8192];
    char previous = 0;
    for (int length; (length = text.read(chunk)) >= 0; ) {
      for (int i = 0; i < length; previous = chunk[i++]) {
        char next = chunk[i];
        if (next == '\r' || (next == '\n' && previous != '\r')) {
          parse(line.toString().strip());
          line.setLength(0);
          lineNumber++;
        } else if (next != '\n' && next != '\uFEFF') {
          if (line.length() == MAX_LINE) {
            throw malformed("it is longer than " + MAX_LINE + " characters");
          }
          line.append(next);
        }
      }
    }
    parse(line.toString().strip());
  }

  private void parse(String line) {
    if (line.startsWith(";")) {
      parseComment(line);
    } else if (!line.isEmpty()) {
      parseRecord(line);
    }
  }

  private void parseComment(String line) {
    Matcher labelled = LABELLED.matcher(line);
    if (!labelled.matches()) {
      return;
    }
    String label = labelled.group(1).toLowerCase(Locale.ROOT);
    String value = labelled.group(2).strip();
    if (header.size() < MAX_LABELS) {
      header.putIfAbsent(label, value);
    }
    if (label.equals("maxprocs") && !processorsGiven && !value.equals("-1")) {
      Matcher count = COUNT.matcher(value);
      int stated = count.matches() ? Integer.parseInt(count.group(1)) : 0;
      if (stated < 1 || stated > MAX_PROCESSORS) {
        throw malformed(
            "MaxProcs must be a number from 1 to " + MAX_PROCESSORS + ", not " + quote(value));
      } else if (processors != 0 && processors != stated) {
        throw malformed("MaxProcs is " + stated + " here, and was " + processors + " before");
      }
      processors = stated;
    }
  }

  private void parseRecord(String line) {
    StringTokenizer words = new StringTokenizer(line);
    if (words.countTokens() != fields.length) {
      throw malformed(
          "a record has %s fields with spaces between them, but this has %s: %s"
              .formatted(fields.length, words.countTokens(), quote(line)));
    } else if (records.size() == MAX_RECORDS) {
      throw malformed("the limit is " + Format.count(MAX_RECORDS, "record"));
    }
    for (int i = 0; i < fields.length; i++) {
      fields[i] = words.nextToken();
      if (!number.reset(fields[i]).matches()) {
        throw badField(i + 1, "is not a number");
      }
    }
    long request = whole(9);
    if (request > MAX_REQUEST) {
      throw badField(9, "is more than 25 years");
    }
    long run = request > 0 ? Math.min(whole(4), request) : whole(4);
    long size = whole(8) > 0 ? whole(8) : whole(5);
    records.add(new TraceJob(whole(1), whole(2), run, request, size, whole(12)));
  }

  /** Fields are numbered from 1, as in the format's definition. */
  private long whole(int field) {
    try {
      return new BigDecimal(fields[field - 1]).longValueExact();
    } catch (ArithmeticException e) {
      throw badField(field, "is not a whole number of at most 18 digits");
    }
  }

  private IllegalArgumentException badField(int field, String fault) {
    return malformed(
        "field %s (%s) %s: %s"
            .formatted(field, FIELDS.get(field - 1), fault, quote(fields[field - 1])));
  }

  private IllegalArgumentException malformed(String fault) {
    return new IllegalArgumentException("line " + lineNumber + ": " + fault);
  }

  private static String quote(String text) {
    return '"' + Format.shortened(text, MAX_QUOTED) + '"';
  }
}
