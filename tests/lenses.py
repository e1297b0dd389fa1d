"""One small camera of every kind."""

from depthmaster_core import (
    DoubleSphere,
    DualFisheye,
    Equidistant,
    Equirect,
    ExtendedUnified,
    Fisheye,
    Mei,
    Pinhole,
    RadialTangential,
)

BARREL = RadialTangential((-0.28, 0.07, 0.002, -0.001, 0))
RATIONAL = RadialTangential(
    (0.3, -0.1, 0.002, 0.001, 0.01, 0.6, -0.05, 0.02, 0.003, -0.001, 0.002, 0.001, 0.02, -0.03)
)
KANNALA = Equidistant((0.02, -0.01, 0.003, -0.0005))

CAMERAS = {
    "off centre": Pinhole(250, 215, 120, 140, 320, 240),
    "barrel": Pinhole(250, 240, 155, 125, 320, 240, BARREL),
    "pincushion": Pinhole(250, 240, 155, 125, 320, 240, RadialTangential((0.05, 0, 0, 0))),
    "14 coefficients": Pinhole(250, 240, 155, 125, 320, 240, RATIONAL),
    "rectified equidistant": Pinhole(200, 200, 160, 120, 320, 240, KANNALA),
    "rectified MEI": Pinhole(600, 600, 160, 120, 320, 240, Mei((2, 0.02, 1.6, 0, 0))),
    "equidistant": Fisheye(85, 88, 162, 117, 320, 240, KANNALA, fov=200),
    "double sphere": Fisheye(55, 54, 159, 118, 320, 240, DoubleSphere((-0.2, 0.58)), fov=210),
    "extended unified": Fisheye(70, 70, 159, 118, 320, 240, ExtendedUnified((0.62, 1.05))),
    "MEI": Fisheye(230, 230, 163, 121, 320, 240, Mei((2.2, 0.02, 1.65, 0.004, -0.003)), fov=185),
    "insta360": DualFisheye.insta360(384, 192),
    "theta": DualFisheye.theta(384, 216),
    "equirect": Equirect(320, 160),
    "cropped equirect": Equirect(360, 115, top=60, bottom=-55),
}
