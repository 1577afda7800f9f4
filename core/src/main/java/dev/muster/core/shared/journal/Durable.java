package dev.muster.core.shared.journal;

/** Something whose present state is written to the journal when a commit begins. */
public interface Durable {
  void save(Journal journal);
}
