package dev.muster.sim.scenarios;

import java.util.function.Consumer;

/** One way in which an incident can go. The stage's seed picks the rest. */
record Variant(String name, Consumer<Stage> play) {}
