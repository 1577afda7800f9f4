package dev.muster.slurm.srun;

import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * What the next service must know about an {@code srun}. The {@code srun} keeps it, because an
 * order that has been written arrives even if the service dies.
 *
 * @param step the step's number, or -1
 */
record Memo(int step, Input input, Output output) {
  static final Memo BLANK = new Memo(-1, Input.NOT_BEGUN, Output.NOT_BEGUN);

  private static final Pattern FORM =
      Pattern.compile(
          "(-1|\\d{1,9}),(NOT_BEGUN|BEGUN|DELIVERED|CUT_SHORT),(NOT_BEGUN|BEGUN|HAS_GAP)");

  enum Input {
    NOT_BEGUN,
    BEGUN,
    DELIVERED,
    CUT_SHORT
  }

  enum Output {
    NOT_BEGUN,
    BEGUN,
    HAS_GAP
  }

  static Memo parse(String word) {
    Matcher parts = FORM.matcher(word);
    return parts.matches()
        ? new Memo(
            Integer.parseInt(parts.group(1)),
            Input.valueOf(parts.group(2)),
            Output.valueOf(parts.group(3)))
        : BLANK;
  }

  String word() {
    return step + "," + input + "," + output;
  }

  boolean hasStep() {
    return step >= 0;
  }

  Memo withStep(int number) {
    return new Memo(number, input, output);
  }

  Memo with(Input now) {
    return new Memo(step, now, output);
  }

  Memo withGap() {
    return new Memo(step, input, Output.HAS_GAP);
  }

  Memo withOutput() {
    return outputBegun() ? this : new Memo(step, input, Output.BEGUN);
  }

  boolean outputBegun() {
    return output != Output.NOT_BEGUN;
  }

  boolean outputHasGap() {
    return output == Output.HAS_GAP;
  }
}
