"""Rotates a photograph through a linear sampler. Give a file name to save the result.

The photograph is scikit-learn's sample china.jpg, by danielbuechele, under Creative Commons
Attribution 2.0: https://www.flickr.com/photos/danielbuechele/6061409035/
"""

import sys

import numpy as np
import PIL.Image
from scipy import ndimage
from sklearn.datasets import load_sample_image

import pyvcl as vcl

turn = vcl.Kernel(
    """
    __constant sampler_t smooth = CLK_FILTER_LINEAR | CLK_ADDRESS_CLAMP_TO_EDGE;

    __kernel void turn(write_only image2d_t to, read_only image2d_t from,
                       float cosine, float sine) {
        int2 pixel = (int2)(get_global_id(0), get_global_id(1));
        float2 centre = convert_float2(get_image_dim(from)) / 2;
        float2 arm = convert_float2(pixel) + 0.5f - centre; /* A pixel's middle is at a half. */
        float2 turned = (float2)(cosine * arm.x - sine * arm.y, sine * arm.x + cosine * arm.y);
        write_imagef(to, pixel, read_imagef(from, smooth, centre + turned));
    }
    """,
    "turn",
)


def rotate(rgb, degrees, device):
    """Anticlockwise. An image cannot have three channels, so a fourth is added."""
    rgba = vcl.pad(vcl.asarray(rgb), ((0, 0), (0, 0), (0, 1)))
    result, angle = vcl.Image(vcl.empty_like(rgba)), np.radians(degrees)
    height, width, _ = rgb.shape
    turn(result, vcl.Image(rgba), np.cos(angle), np.sin(angle), size=(width, height), device=device)
    return np.asarray(vcl.asarray(result)[..., :3])


def main():
    photograph = load_sample_image("china.jpg")
    expected = ndimage.rotate(photograph.astype(float), 30, reshape=False, order=1, mode="nearest")
    for device in vcl.devices()[1:]:
        rotated = rotate(photograph, 30, device)
        # Half a level is rounding. A GPU's sampler also keeps only eight bits of each weight.
        error = np.abs(rotated - expected).max()
        assert error < 1.5, error
        print(f"{device.id} ({device.name}): within {error:.2f} of 255 levels of SciPy's result")
        if sys.argv[1:]:
            PIL.Image.fromarray(rotated).save(sys.argv[1])


if __name__ == "__main__":
    main()
