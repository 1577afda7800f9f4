package dev.muster.cli;

import org.junit.jupiter.api.Tag;

/** Each story starts its own daemons, with a configuration of its own. */
@Tag("slow")
@OnPresets(Preset.DAEMONS)
class LimitsOnDaemonsTest extends LimitsTest {}
