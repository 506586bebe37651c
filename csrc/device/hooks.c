#include "device/hooks.h"

vcl_embedding vcl_hooks;
