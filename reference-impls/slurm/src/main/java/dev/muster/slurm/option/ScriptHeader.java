package dev.muster.slurm.option;

import dev.muster.slurm.text.Spelling;
import dev.muster.slurm.text.Units;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Reads the {@code #SBATCH} lines that stand before a script's first command. */
public final class ScriptHeader {
  private static final String DIRECTIVE = "#SBATCH";
  private static final int MAX_WARNINGS = 10;
  private static final Pattern MEANT_AS_DIRECTIVE = Pattern.compile("(?i)\\h*#SBATCH\\h*-");
  private static final Pattern FOREIGN = Pattern.compile("#(PBS|BSUB)\\h+-");

  private final List<Word> words = new ArrayList<>();
  private final List<String> warnings = new ArrayList<>();
  private @Nullable Word foreign;
  private boolean afterFirstCommand;

  private ScriptHeader() {}

  /** The header's options, with those of the command line laid over them. */
  public static OptionValues read(String script, String file, OptionValues commandLine) {
    ScriptHeader header = new ScriptHeader();
    String[] lines = script.split("\n", -1);
    for (int i = 0; i < lines.length; i++) {
      header.readLine(lines[i], file, i + 1);
    }
    OptionValues options = header.options();
    options.overrideWith(commandLine);
    Word foreign = header.foreign;
    if (foreign != null && !options.has(Options.IGNORE_PBS)) {
      if (header.words.isEmpty()) {
        throw foreign.error(
            foreign.text() + " lines are not supported: write #SBATCH, or give --ignore-pbs");
      }
      options.warn(foreign.place() + foreign.text() + " lines are ignored");
    }
    return options;
  }

  private void readLine(String line, String file, int number) {
    if (!line.stripLeading().startsWith("#")) {
      afterFirstCommand |= !line.isBlank();
      return;
    }
    String place = file + ":" + number + ": ";
    Matcher other = FOREIGN.matcher(line);
    if (line.startsWith(DIRECTIVE) && !afterFirstCommand) {
      split(line.substring(DIRECTIVE.length()), place);
    } else if (MEANT_AS_DIRECTIVE.matcher(line).lookingAt() && warnings.size() < MAX_WARNINGS) {
      warnings.add(
          place
              + "this line has no effect: "
              + (afterFirstCommand
                  ? "it comes after the first command"
                  : "#SBATCH must start the line, in capitals"));
    } else if (foreign == null && !afterFirstCommand && other.lookingAt()) {
      foreign = new Word("#" + other.group(1), place);
    }
  }

  /** Splits at blanks, with quotes, backslashes and comments, but without a shell's expansions. */
  private void split(String text, String place) {
    StringBuilder word = new StringBuilder();
    boolean inWord = false;
    char quote = 0;
    int i = 0;
    while (i < text.length() && (quote != 0 || text.charAt(i) != '#')) {
      char c = text.charAt(i++);
      if (quote == 0 && (Character.isWhitespace(c) || Character.isSpaceChar(c))) {
        if (inWord) {
          words.add(new Word(word.toString(), place));
        }
        word.setLength(0);
        inWord = false;
        continue;
      }
      inWord = true;
      if (c == '\\' && i < text.length()) {
        word.append(text.charAt(i++));
      } else if (quote == 0 && (c == '"' || c == '\'')) {
        quote = c;
      } else if (c == quote) {
        quote = 0;
      } else {
        word.append(c);
      }
    }
    if (quote != 0) {
      throw new IllegalArgumentException(place + "a " + quote + " is not closed");
    }
    if (inWord) {
      words.add(new Word(word.toString(), place));
    }
  }

  private OptionValues options() {
    OptionParser parser = new OptionParser(Command.SBATCH, words);
    OptionValues options = parser.parse();
    if (!parser.operands().isEmpty()) {
      throw stray(parser.operands().get(0));
    }
    options.apply(
        Options.WRAP,
        command -> {
          throw new IllegalArgumentException("it belongs on the command line");
        });
    warnings.forEach(options::warn);
    return options;
  }

  private static IllegalArgumentException stray(Word word) {
    if (Set.of("hetjob", "packjob").contains(Units.plain(word.text()))) {
      return word.error("heterogeneous jobs are not supported");
    }
    boolean typographic = word.text().matches("[\\p{Pd}&&[^-]].*");
    return word.error(
        Spelling.quote(word.text())
            + " is not an option"
            + (typographic ? ": it starts with a typographic dash" : ""));
  }
}
