package dev.muster.cli;

import org.junit.jupiter.api.Tag;

/** Each story starts its own daemons, under a limit of their own. */
@Tag("slow")
@OnPresets(Preset.DAEMONS)
class SrunSurplusOnDaemonsTest extends SrunSurplusTest {}
