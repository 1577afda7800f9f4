package dev.muster.slurm.option;

import dev.muster.slurm.option.Option.Argument;
import dev.muster.slurm.text.Spelling;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/** Reads options as {@code getopt_long} does, up to the first word that is not one. */
public final class OptionParser {
  private final Command command;
  private final Deque<Word> words;
  private final OptionValues values;

  /** A parser for these words. */
  public OptionParser(Command command, List<Word> words) {
    this.command = command;
    this.words = new ArrayDeque<>(words);
    values = new OptionValues(command);
  }

  /** Reads all the options. */
  public OptionValues parse() {
    return parse(rest -> false);
  }

  /**
   * Reads all the options. Before each, {@code foreign} may take an option of the caller's own from
   * the front of the remaining words, and says whether it did.
   */
  public OptionValues parse(Predicate<Deque<Word>> foreign) {
    while (!words.isEmpty() && isOption(words.element().text())) {
      if (foreign.test(words)) {
        continue;
      }
      Word word = words.remove();
      if (word.text().equals("--")) {
        break;
      } else if (word.text().startsWith("--")) {
        readLong(word);
      } else {
        readLetters(word);
      }
    }
    return values;
  }

  /** The words after the options. */
  public List<Word> operands() {
    return List.copyOf(words);
  }

  private static boolean isOption(String text) {
    return text.length() > 1 && text.startsWith("-");
  }

  private void readLong(Word word) {
    int equals = word.text().indexOf('=');
    Option<?> option = find(equals < 0 ? word.text() : word.text().substring(0, equals), word);
    if (equals < 0) {
      values.add(option, separateArgument(option, word));
    } else if (option.argument() == Argument.NONE) {
      throw word.error(option + " takes no value");
    } else {
      values.add(option, new Word(word.text().substring(equals + 1), word.place()));
    }
  }

  private void readLetters(Word word) {
    String text = word.text();
    String meant = "-" + text.split("=", 2)[0];
    if (Options.of(command).containsKey(meant) || Options.OF_PLUGINS.contains(meant)) {
      values.checkSupported(find(meant, word), word);
      throw word.error(Spelling.quote(text) + " needs two dashes: " + meant);
    }
    for (int i = 1; i < text.length(); i++) {
      Option<?> option = Options.of(command).get("-" + text.charAt(i));
      if (option == null) {
        throw word.error("unknown option -" + text.charAt(i) + " in " + Spelling.quote(text));
      }
      if (option.argument() != Argument.NONE && i + 1 < text.length()) {
        values.add(option, new Word(text.substring(i + 1), word.place()));
        return;
      }
      values.add(option, separateArgument(option, word));
    }
  }

  private Word separateArgument(Option<?> option, Word word) {
    if (option.argument() != Argument.REQUIRED) {
      return new Word("", word.place());
    }
    // A header's lines run together, but an option on a later line is no value for this one.
    Word next = words.poll();
    if (next == null || (!next.place().equals(word.place()) && isOption(next.text()))) {
      throw word.error(option + " needs a value");
    }
    return next;
  }

  private Option<?> find(String spelling, Word word) {
    Map<String, Option<?>> known = Options.of(command);
    Option<?> exact = known.get(spelling);
    if (exact != null) {
      return exact;
    }
    if (Options.OF_PLUGINS.contains(spelling)) {
      throw word.error(spelling + " belongs to a SPANK plugin, and those are not supported");
    }
    Set<Option<?>> candidates = new LinkedHashSet<>();
    known.forEach(
        (name, option) -> {
          if (name.startsWith(spelling)) {
            candidates.add(option);
          }
        });
    if (candidates.isEmpty()) {
      throw word.error("unknown option " + Spelling.quote(spelling) + hint(spelling));
    }
    if (candidates.size() > 1) {
      throw word.error(
          spelling
              + " is ambiguous: "
              + candidates.stream().map(Option::toString).collect(Collectors.joining(", ")));
    }
    return candidates.iterator().next();
  }

  /** Names the nearest option, unless that one would be refused too. */
  private String hint(String spelling) {
    Map<String, Option<?>> known = Options.of(command);
    List<String> accepted =
        known.entrySet().stream()
            .filter(entry -> entry.getValue().support(command) != Option.Support.REFUSED)
            .map(Map.Entry::getKey)
            .toList();
    String hint = Spelling.suggestion(spelling, accepted);
    return hint.equals(Spelling.suggestion(spelling, known.keySet())) ? hint : "";
  }
}
