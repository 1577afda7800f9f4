/** The immutable values behind the API's view interfaces, in a controller and in its clients. */
package dev.muster.core.shared.view;
